/* The writer's list of live allocations, for traces that will lack the calls that made them. */
#ifndef GPUTRACE_SINK_ALLOCATIONS_H
#define GPUTRACE_SINK_ALLOCATIONS_H

#include "format/chunk.h"

void allocations_follow(const struct record_call *call);
bool allocations_restate(struct chunk *chunk);

#endif
