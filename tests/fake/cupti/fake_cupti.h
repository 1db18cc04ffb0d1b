/* What the files of the fake CUPTI share. A new kind of record needs only fake_cupti_emit. */
#ifndef GPUTRACE_FAKE_CUPTI_H
#define GPUTRACE_FAKE_CUPTI_H

#pragma GCC visibility push(default)
#include <cupti.h>
#pragma GCC visibility pop

#include "tool.h"

/* Begins each exported function: aborts in a forked child, and fails if FAKE_CUPTI_FAIL asks. */
#define CUPTI_ENTRY()                                                                              \
    do {                                                                                           \
        if (!fake_cupti_admit(__func__))                                                           \
            return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;                                            \
    } while (0)

bool fake_cupti_admit(const char *function);

/* Aborts with a message: the caller did what hangs or crashes the real CUPTI. */
_Noreturn void fake_cupti_violation(const char *what);

/* Above 0 while this thread is inside any of the client's callbacks. */
extern _Thread_local int fake_cupti_callback_depth;

bool fake_cupti_enabled(CUpti_ActivityKind kind);

/* Copies a record, if its kind is enabled, into a buffer that is held back until finished_ns. */
void fake_cupti_emit(const void *record, size_t size_bytes, uint64_t finished_ns);

/* Forgets the enabled kinds and the buffer callbacks. */
void fake_cupti_stop_activity(void);
void fake_cupti_lose_times(void); /* of all records not yet delivered */

/* records.c */
void fake_cupti_operation(const struct fake_operation *operation);
void fake_cupti_overhead(CUpti_ActivityOverheadKind kind, uint64_t start_ns, uint32_t correlation);

/* Zeroes a GPU record's times if it has not finished, or if the device has faulted. */
void fake_cupti_settle(CUpti_Activity *record, uint64_t now_ns, bool faulted);

/* pm_sampling.c and unified_memory.c */
void fake_pm_count(const struct fake_operation *operation);
void fake_cupti_migration(const struct fake_operation *migration);

#endif
