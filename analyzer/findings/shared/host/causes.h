/* Turns a cause of host time in the loop into a finding, as all the rules about the host do. */
#pragma once

#include "findings/rule.h"

/* The finding has its site, count, cost and edits, and needs its words. */
typedef void host_describer(struct finding *finding, const struct facts *facts,
                            const struct host_cause *cause);

/*
 * Reports each cause of that kind that comes between launches at least so many times. The fix
 * removes its time, and the CUDA calls that are made for it.
 */
void report_host_causes(const struct facts *facts, struct findings *found, enum host_kind kind,
                        uint64_t min_count, host_describer *describe);

/* Once or twice may be a second shape, or code that the loop had not reached before. */
#define MIN_RECOMPILATIONS 3

/* A lazy import or a first compilation may come when the loop seems to have begun. */
bool host_cause_is_paid_once(const struct facts *facts, const struct host_cause *cause);

/* Gives the finding the cause's site and confidence. */
void place_at_cause(struct finding *finding, const struct host_cause *cause);

/* Adds " It took 120 ms in all, 3 ms each time.", after any sentence of the rule's own. */
void add_host_time(struct finding *finding, const struct host_cause *cause);

/* Whether more than half of the cause's samples were of some sort. */
static inline bool cause_is_mostly(const struct host_cause *cause, int64_t sort_ns) {
    return 2 * sort_ns > cause->sampled_ns;
}
