/*
 * Buffers on the GPU that uploads overwrite whole, again and again. Nothing in one outlives the
 * next upload, so that upload and the work after it can be given another buffer instead.
 */
#pragma once

#include "analysis/data/footprints.h"
#include "analysis/replay/replay.h"

struct staged_buffer {
    uint32_t buffer;
    uint32_t first_refill; /* a call */
    uint32_t slot_count;   /* how many of it keep every engine busy that works on it */
};

/* A new array of those that the edited calls refill. `edits` holds struct replay_edit. */
GArray *staging_find(const struct footprints *footprints, const GArray *edits);

/* Whether the operation is an upload that sets every byte of the touch's buffer. */
bool staging_refills(const struct model *model, uint32_t op, const struct touch *touch);
