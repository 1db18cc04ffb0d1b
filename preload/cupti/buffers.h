/* The buffers that CUPTI fills. Its callbacks only hand them over; another thread reads them. */
#ifndef GPUTRACE_CUPTI_BUFFERS_H
#define GPUTRACE_CUPTI_BUFFERS_H

#include "base/worker.h"
#include "cupti/library.h"

/* reader is woken when full buffers pile up. */
CUptiResult buffers_register(struct worker *reader);
void buffers_unregister(void);

/* Converts all that has been handed over. */
void buffers_drain(void);

#endif
