/* What a fix would take out of order: work that shares data, and copies that the host relies on. */
#pragma once

#include "analysis/data/dependencies.h"
#include "analysis/replay/replay.h"

/* The first instance. `later` is MODEL_NONE if there is none. */
struct lost_order {
    uint32_t later; /* a call */
    struct dependency dependency;
    bool has_other_lines;
};

struct reordering {
    GArray *waits; /* struct replay_edit: they restore the order of the ties that were asked for */
    struct lost_order lost[TIE_COUNT];
    /* Of the shared ties, those where a download is sent up again. */
    struct lost_order round_trip;
    /* A wait of the host's no longer covers work on host memory. */
    struct lost_order host;
    bool host_reuses_memory; /* which is used again, so the host did rely on the wait */
    bool has_blanks;         /* there are kernels among the edits whose data is not known */
};

/* `edits` holds struct replay_edit. Ties weaker than `weakest` are reported but not restored. */
struct reordering reordering_find(const struct graph *graph, const struct footprints *footprints,
                                  const struct dependencies *dependencies, GArray *edits,
                                  enum tie weakest);
void reordering_release(struct reordering *reordering);
