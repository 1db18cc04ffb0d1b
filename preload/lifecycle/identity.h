/* Records which process this is: its name, rank and versions, and the variables that may be kept.
 */
#ifndef GPUTRACE_LIFECYCLE_IDENTITY_H
#define GPUTRACE_LIFECYCLE_IDENTITY_H

#include <stdint.h>

void identity_record_variables(void);

/* A later call replaces the record. */
void identity_record_process(uint32_t cupti_version);

#endif
