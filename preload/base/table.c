#include "base/table.h"

#include <stdlib.h>

#include "format/hash.h"

static size_t home_of(const struct table *table, uint64_t key) {
    return hash_word(0, key) & (table->capacity - 1);
}

static struct table_slot *find_slot(const struct table *table, uint64_t key) {
    size_t at = home_of(table, key);
    while (table->slots[at].value && table->slots[at].key != key)
        at = (at + 1) & (table->capacity - 1);
    return &table->slots[at];
}

static bool grow(struct table *table) {
    struct table grown = {.capacity = table->capacity ? table->capacity * 2 : 64,
                          .count = table->count};
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].value)
            *find_slot(&grown, table->slots[i].key) = table->slots[i];
    free(table->slots);
    *table = grown;
    return true;
}

uint64_t table_get(const struct table *table, uint64_t key) {
    return table->count ? find_slot(table, key)->value : 0;
}

bool table_set(struct table *table, uint64_t key, uint64_t value) {
    if (table->count * 2 >= table->capacity && !grow(table))
        return false;
    struct table_slot *slot = find_slot(table, key);
    table->count += !slot->value;
    *slot = (struct table_slot){key, value};
    return true;
}

void table_remove(struct table *table, uint64_t key) {
    if (!table_get(table, key))
        return;
    size_t mask = table->capacity - 1;
    size_t hole = (size_t)(find_slot(table, key) - table->slots);
    /* Entries that had probed past the hole move back into it. */
    for (size_t at = (hole + 1) & mask; table->slots[at].value; at = (at + 1) & mask) {
        if (((at - home_of(table, table->slots[at].key)) & mask) >= ((at - hole) & mask)) {
            table->slots[hole] = table->slots[at];
            hole = at;
        }
    }
    table->slots[hole].value = 0;
    table->count--;
}

void table_release(struct table *table) {
    free(table->slots);
    *table = (struct table){0};
}
