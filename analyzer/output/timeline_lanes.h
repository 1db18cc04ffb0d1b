/* The lanes that every timeline has. */
#ifndef GPUTRACE_OUTPUT_TIMELINE_LANES_H
#define GPUTRACE_OUTPUT_TIMELINE_LANES_H

#include "output/timeline.h"

void timeline_threads(struct timeline *timeline); /* time inside CUDA calls */
void timeline_devices(struct timeline *timeline); /* how many kernels ran */
void timeline_streams(struct timeline *timeline);
void timeline_gaps(struct timeline *timeline); /* where GPU work was not timed */

#endif
