/* What a function of either API does, from its name. */
#ifndef GPUTRACE_CUPTI_CALL_KINDS_H
#define GPUTRACE_CUPTI_CALL_KINDS_H

#include "call/call.h"

/* Takes CUPTI's name, such as "cudaMemcpy_ptds_v7000". False if memory runs out. */
bool call_type_from_name(struct call_type *type, const char *cupti_name);

#endif
