/* Converts CUPTI's times to the trace's. CUPTI's clock is the wall clock, which can be stepped. */
#ifndef GPUTRACE_CUPTI_TIMEBASE_H
#define GPUTRACE_CUPTI_TIMEBASE_H

#include <stdint.h>

/* Reads both clocks and records the pair. */
void timebase_compare(void);

uint64_t timebase_convert(uint64_t cupti_ns);

#endif
