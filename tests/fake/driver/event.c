#include "driver.h"

CUresult event_create(CUevent *event, unsigned flags) {
    *event = calloc(1, sizeof **event);
    (*event)->flags = flags;
    return CUDA_SUCCESS;
}

CUresult event_record(CUevent event, CUstream stream) {
    event->capture = stream->capture;
    if (stream->capture)
        event->frontier = stream->frontier;
    else
        event->time_ns = stream_mark(stream, 0);
    return CUDA_SUCCESS;
}

CUresult event_hold_stream(CUevent event, CUstream stream) {
    if (event->capture)
        return capture_join(stream, event);
    stream_mark(stream, event->time_ns);
    return CUDA_SUCCESS;
}

CUresult event_query(CUevent event) {
    return event->time_ns > fake_now_ns() ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult event_synchronize(CUevent event) {
    return wait_until(event->time_ns);
}

CUresult event_elapsed(float *milliseconds, CUevent first, CUevent second) {
    bool untimed = (first->flags | second->flags) & CU_EVENT_DISABLE_TIMING;
    if (untimed || !first->time_ns || !second->time_ns)
        return CUDA_ERROR_INVALID_HANDLE;
    if (event_query(first) || event_query(second))
        return CUDA_ERROR_NOT_READY;
    *milliseconds = (float)(int64_t)(second->time_ns - first->time_ns) / FAKE_MS;
    return CUDA_SUCCESS;
}
