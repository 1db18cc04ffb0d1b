/* CUPTI's API callbacks, which give calls their correlation ids and the names that users wrote. */
#ifndef GPUTRACE_CUPTI_CALLBACKS_H
#define GPUTRACE_CUPTI_CALLBACKS_H

#include "cupti/library.h"

CUptiResult callbacks_subscribe(void);
void callbacks_unsubscribe(void);
void callbacks_enable(bool is_enabled);

/* Switches off the callbacks of frequent calls that have shown nothing worth a record. */
void callbacks_prune(void);

/*
 * The runtime's launch callbacks cost as much as all the rest of the tracer, so pruning takes them
 * too once launches are routine. This brings them back for a new kernel, whose launch may fail
 * before it reaches the driver. Any thread may call it at any time, outside a callback.
 */
void callbacks_watch_launches(void);

#endif
