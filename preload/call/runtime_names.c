#include "call/runtime_names.h"

#include <stdatomic.h>
#include <stddef.h>

#include "format/hash.h"

enum {
    SLOT_COUNT = 1024, /* a few for each library that has its own runtime */
    MAX_PROBES = 8,
    NAME_BITS = 24,
};

/* The upper bits of the address's hash, then the name; 0 is free. */
static atomic_uint_fast64_t slots[SLOT_COUNT];

/* The address's slot, else a free one, else NULL. */
static inline atomic_uint_fast64_t *find_slot(uint64_t hash, uint64_t *content) {
    for (size_t probe = 0; probe < MAX_PROBES; probe++) {
        atomic_uint_fast64_t *slot = &slots[(hash + probe) % SLOT_COUNT];
        *content = atomic_load_explicit(slot, memory_order_relaxed);
        if (!*content || (*content ^ hash) >> NAME_BITS == 0)
            return slot;
    }
    return NULL;
}

void runtime_name_learn(uintptr_t return_address, uint32_t name) {
    uint64_t hash = hash_word(0, return_address), content;
    uint64_t wanted = hash >> NAME_BITS << NAME_BITS | name;
    atomic_uint_fast64_t *slot = find_slot(hash, &content);
    if (slot && content != wanted)
        atomic_store_explicit(slot, wanted, memory_order_relaxed);
}

uint32_t runtime_name_at(uintptr_t return_address) {
    uint64_t content;
    return find_slot(hash_word(0, return_address), &content) ? content & ((1u << NAME_BITS) - 1)
                                                             : 0;
}
