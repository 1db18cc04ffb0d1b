/* What the three searches for a run's step share. Only steps.c needs their results. */
#pragma once

#include "analysis/steps/steps.h"
#include "cuda/calls.h"

#define LOOP_MAJORITY_SHARE 0.75 /* what so many iterations do, the loop is said to do */
#define LOOP_LEVEL_MIN_SHARE 0.6 /* of the work in the loop that has most */
#define LOOP_FEW_STEPS 5         /* fewer are epochs or phases, if there is a loop inside them */
#define LOOP_SHORT_LAPS 16       /* so few may be a model's layers */

/* The share of all the work that a loop must hold to be the main one. */
static inline double loop_min_share(uint32_t laps) {
    return laps < LOOP_SHORT_LAPS ? 0.5 : 0.1;
}

/* A running sum over calls. It may wrap: only differences are used. */
struct loop_tally {
    uint64_t work_ns;   /* GPU time and the cost of issuing it; no waits, pauses or compiling */
    uint64_t upload_ns; /* the part of that in copies from the host */
    uint64_t issues, launches, waits, inputs;
};

/* Whether the call can be part of a loop's pattern: polling and nested set-up come and go. */
bool loop_counts_call(const struct model *model, uint32_t call);

/* Whether the host waits in this call for the GPU or for another rank. */
bool loop_call_waits(const struct model *model, uint32_t call);

void loop_tally_call(struct loop_tally *tally, const struct model *model, uint32_t call);

/*
 * A new array with a lane for each thread. Threads that are never at work together share one, as
 * those of a server with a thread for each request do.
 */
uint32_t *loop_lanes(const struct model *model);

/* One level of a nest of loops. */
struct loop_level {
    uint32_t id; /* the caller's */
    uint32_t count;
    uint64_t work_ns;
    bool waits, takes_input; /* in most iterations, besides launching */
    bool hands_off;          /* another thread has one turn in each, as for a backward pass */
};

/* Of levels that each hold most of the work, the one that people call a step. NULL for none. */
const struct loop_level *loop_choose(const GArray *levels);

struct loop {
    GArray *steps; /* struct step, with start and end; NULL if there is no loop */
    struct loop_level level;
    uint32_t thread, last_call;
    char *range_name;
    enum steps_source source;
    bool is_librarys;
    uint32_t finest_count; /* of the innermost loop that stacks show; UINT32_MAX if none matters */
};

/* Whether the other loop lies within single lines, where the stacks could not show it. */
static inline bool loop_is_hidden_from(const struct loop *from_stacks, uint32_t count) {
    return count / LOOP_FEW_STEPS >= from_stacks->finest_count;
}

struct loop loop_from_stacks(const struct model *model, const uint32_t *lanes);
struct loop loop_from_calls(const struct model *model, const uint32_t *lanes);

/* Finds none if the ranges fit the work worse than the loop that stacks or calls show. */
struct loop loop_from_ranges(const struct model *model, const uint32_t *lanes,
                             const struct loop *unmarked);
