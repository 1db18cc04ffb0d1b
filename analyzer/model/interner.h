/* Keeps the rows of a GArray distinct, comparing them as bytes. It has no object per row. */
#ifndef GPUTRACE_MODEL_INTERNER_H
#define GPUTRACE_MODEL_INTERNER_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct interner {
    GArray *rows;    /* a reference; only interner_add() may append */
    uint32_t *slots; /* a row's index plus one, or 0 */
    size_t slot_count;
    size_t row_bytes;
    uint32_t last; /* the previous answer, which is often the next */
};

/* Takes over the caller's reference to rows, which must be empty. */
void interner_init(struct interner *interner, GArray *rows);

/* The same with an array of its own. */
void interner_init_keys(struct interner *interner, size_t row_bytes);

void interner_release(struct interner *interner);

/* The index of the row equal to this one, appended if there is none. */
uint32_t interner_add(struct interner *interner, const void *row);

/* The same for a loop over events: given a constant size, a repeat of the last row needs no call.
 */
static inline uint32_t interner_add_sized(struct interner *interner, const void *row,
                                          size_t row_bytes) {
    const GArray *rows = interner->rows;
    bool repeats =
        rows->len && memcmp(rows->data + interner->last * row_bytes, row, row_bytes) == 0;
    return repeats ? interner->last : interner_add(interner, row);
}

/* The index of the row equal to this one, or UINT32_MAX. */
uint32_t interner_find(struct interner *interner, const void *row);

#endif
