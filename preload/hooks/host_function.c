#include "hooks/host_function.h"

#include <stdlib.h>

#include "base/clock.h"
#include "call/driver.h"
#include "sink/lane.h"

struct wrapped {
    CUhostFn function;
    CUstreamCallback callback;
    void *data;
    uint32_t correlation;
};

static void run_callback(CUstream stream, CUresult status, void *data) {
    struct wrapped wrapped = *(struct wrapped *)data;
    free(data);
    struct record_span span = {.correlation = wrapped.correlation, .kind = SPAN_HOST_FUNCTION};
    span.start_ns = clock_now_ns();
    if (wrapped.function)
        wrapped.function(wrapped.data);
    else
        wrapped.callback(stream, status, wrapped.data);
    span.duration_ns = clock_now_ns() - span.start_ns;
    if (capture_state == CAPTURE_ON) {
        span.thread = lane_thread_id();
        lane_append(RECORD_SPAN, &span, sizeof span);
    }
}

static void run_function(void *data) {
    run_callback(NULL, CUDA_SUCCESS, data);
}

/* A captured function runs any number of times, and the program can read it back from the graph. */
static bool wrap(struct hooked_call *call, CUstream stream, struct wrapped content, void **data) {
    CUstreamCaptureStatus status;
    if (capture_timing != TIMING_ON || (!content.function && !content.callback) ||
        driver.is_capturing(stream, &status) || status != CU_STREAM_CAPTURE_STATUS_NONE)
        return false;
    struct wrapped *wrapped = malloc(sizeof *wrapped);
    if (!wrapped)
        return false;
    *wrapped = content;
    wrapped->data = *data;
    wrapped->correlation = call->record->correlation;
    call->correlation_copy = &wrapped->correlation;
    *data = wrapped;
    return true;
}

void host_function_wrap(struct hooked_call *call, CUstream stream, CUhostFn *function,
                        void **data) {
    if (wrap(call, stream, (struct wrapped){.function = *function}, data))
        *function = run_function;
}

void stream_callback_wrap(struct hooked_call *call, CUstream stream, CUstreamCallback *function,
                          void **data) {
    if (wrap(call, stream, (struct wrapped){.callback = *function}, data))
        *function = run_callback;
}
