/* A launch's record keeps hashes of its first pointer arguments: a hint of which data it uses. */
#ifndef GPUTRACE_FINDINGS_POINTERS_H
#define GPUTRACE_FINDINGS_POINTERS_H

#include "model/model.h"

enum {
    POINTER_COUNT = 4,
    POINTER_HASH_COUNT = 1 << 16,
};

/* 0 where there is none, or the trace does not say. */
static inline uint16_t launch_pointer(const struct model *model, uint32_t call, int position) {
    return model->calls.kind[call] == CALL_LAUNCH
               ? model_call_args(model, call)->other >> 16 * position
               : 0;
}

#endif
