/* Migrations and GPU page faults of managed memory, from CUPTI's unified memory counters. */
#ifndef GPUTRACE_CUPTI_MANAGED_H
#define GPUTRACE_CUPTI_MANAGED_H

#include <cupti.h>
#include <stdbool.h>

#include "format/records.h"

/*
 * Call it at the first managed allocation, so that other programs pay nothing, and not inside a
 * CUPTI callback. On failure it leaves a sentence in problem.
 */
bool managed_enable(void *(*lookup)(const char *cupti_symbol), char *problem, size_t problem_size);

/* False for any other record, and for one without times. start_ns is on CUPTI's clock. */
bool managed_convert(const CUpti_Activity *activity, struct record_migration *migration);

#endif
