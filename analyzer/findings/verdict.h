/* What the priced findings say when they are taken together. */
#pragma once

#include "findings/diagnosis.h"

/* A share of the run after start-up that is too large to pass over in silence. */
#define VERDICT_NOTABLE_SHARE 0.05

/* "Nothing worth fixing" is a claim, so each of the values between these two weakens it. */
enum verdict {
    VERDICT_PROBLEMS,     /* there is an error or a warning */
    VERDICT_MINOR_SAVING, /* a note would save as much as some warnings do */
    VERDICT_AWAITS_CHECK, /* a race or a large saving depends on what the trace cannot tell */
    VERDICT_GPU_UNTIMED,
    VERDICT_LAUNCHED_EARLIER, /* most of a window's GPU work was launched before it */
    VERDICT_PARTLY_RECORDED,
    VERDICT_UNEXPLAINED,
    VERDICT_HOST_BOUND,
    VERDICT_SLOW_START,
    VERDICT_HEALTHY,
};

enum verdict verdict_of(const struct diagnosis *diagnosis, bool has_all_gpu_work);

/* Whether a note turns on such a check. The policy puts that note first. */
bool verdict_awaits_check(const struct diagnosis *diagnosis);

/* Whether it is a note, but would save as much as some warnings do. */
bool verdict_is_worth_having(const struct diagnosis *diagnosis, const struct finding *finding);

/* The largest saving among such notes, or 0. */
int64_t verdict_minor_saving_ns(const struct diagnosis *diagnosis);

/* Whether another cause hides this one: its fix alone saves far less than it adds to the others. */
bool verdict_is_hidden(const struct diagnosis *diagnosis, const struct finding *finding);

/* Whether it is a problem, but one whose fix is not worth making. */
bool verdict_is_small(const struct finding *finding);
