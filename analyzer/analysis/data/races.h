/*
 * Work that touches the same bytes with nothing to order it, where one side writes. A kernel's
 * pointer alone proves neither the bytes nor the write, so each kind of pair needs its own
 * evidence.
 */
#pragma once

#include "analysis/data/history.h"
#include "analysis/graph/graph.h"

/* All the instances between two call stacks. */
struct race {
    struct party earlier, later; /* of the first instance, in the order of issue */
    uint32_t buffer;
    uint32_t count;
    uint32_t overlap_count; /* in which the later began before the earlier had ended */
    uint32_t pending_count; /* in which it was issued before that */
    bool is_exact;          /* neither side's bytes are inferred */
    bool changes_data;      /* some write is more than an upload of what was there already */
    bool goes_both_ways;
};

/* Not if records were lost, since the wait may be among them. */
bool races_can_be_told(const struct model *model);

/* A new array of struct race, in the order of their first instances. */
GArray *races_new(const struct graph *graph, const struct footprints *footprints);
