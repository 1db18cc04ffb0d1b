/*
 * For each call's work, the earlier work whose data it shares, or may share. A pair that is neither
 * listed nor linked through others shares none.
 */
#pragma once

#include "analysis/data/staging.h"

/* From the weakest to the strongest. */
enum tie {
    TIE_POSSIBLE, /* the trace cannot tell */
    TIE_REUSED,   /* a copy and other work use one buffer in turn; a second would part them */
    TIE_REFILLED, /* an upload comes round again to one of a staged buffer's slots */
    TIE_SHARED,
    TIE_COUNT
};

struct dependency {
    uint32_t earlier; /* a call */
    uint32_t buffer;  /* MODEL_NONE if one of them may touch memory that the trace does not show */
    uint8_t tie;      /* enum tie */
};

struct dependencies {
    uint32_t *first; /* by call, and one more */
    GArray *all;
};

/* As if each of `staged`, which holds struct staged_buffer or is NULL, had its slots in turn. */
struct dependencies *dependencies_new(const struct footprints *footprints, const GArray *staged);
void dependencies_free(struct dependencies *dependencies);

#define FOR_EACH_DEPENDENCY(name, dependencies, call)                                              \
    for (const struct dependency *name = (const struct dependency *)(dependencies)->all->data +    \
                                         (dependencies)->first[call],                              \
                                 *name##_past = name + ((dependencies)->first[(call) + 1] -        \
                                                        (dependencies)->first[call]);              \
         name < name##_past; name++)

/*
 * A new table from the calls that allocate or free in stream order, plus one, to their buffers,
 * plus one. Either counts as a write of the whole.
 */
GHashTable *stream_ordered_buffers(const struct model *model);
