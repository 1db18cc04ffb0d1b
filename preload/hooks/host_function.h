/* Times the functions that a program has a stream run on the host, which CUPTI does not. */
#ifndef GPUTRACE_HOOKS_HOST_FUNCTION_H
#define GPUTRACE_HOOKS_HOST_FUNCTION_H

#include <cuda.h>

#include "call/call.h"

/* Each may replace the function and its data by a wrapper's, which frees itself when it has run. */
void host_function_wrap(struct hooked_call *call, CUstream stream, CUhostFn *function, void **data);
void stream_callback_wrap(struct hooked_call *call, CUstream stream, CUstreamCallback *function,
                          void **data);

#endif
