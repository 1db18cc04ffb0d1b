/* When queued work starts: stream order, the legacy fence, hardware queues and copy engines. */
#include <sched.h>

#include "driver.h"

#define LAUNCH_LATENCY_NS (4 * FAKE_US)
#define HOST_FUNCTION_NS (50 * FAKE_US)

pthread_mutex_t timeline_lock = PTHREAD_MUTEX_INITIALIZER;

static CUstream destroyed;
static _Atomic uint32_t pending_host_functions;

void stream_init(CUstream stream, CUcontext context, unsigned flags) {
    static uint32_t last_id = 6;
    long channels = fake_setting("CUDA_DEVICE_MAX_CONNECTIONS", 8);
    pthread_mutex_lock(&timeline_lock);
    *stream = (struct CUstream_st){context, ++last_id, flags};
    stream->channel = context->stream_count++ % fake_max(channels, 1) % MAX_CHANNELS;
    pthread_mutex_unlock(&timeline_lock);
}

CUresult stream_create(CUstream *stream, unsigned flags) {
    /* Handles come back at once, so a tracer cannot take one for the stream it knew. */
    pthread_mutex_lock(&timeline_lock);
    *stream = destroyed ? destroyed : calloc(1, sizeof **stream);
    destroyed = (*stream)->next;
    pthread_mutex_unlock(&timeline_lock);
    stream_init(*stream, current_context, flags);
    return CUDA_SUCCESS;
}

CUresult stream_destroy(CUstream stream) {
    if ((uintptr_t)stream <= (uintptr_t)CU_STREAM_PER_THREAD)
        return CUDA_ERROR_INVALID_HANDLE;
    pthread_mutex_lock(&timeline_lock);
    stream->next = destroyed;
    destroyed = stream;
    pthread_mutex_unlock(&timeline_lock);
    return CUDA_SUCCESS;
}

CUstream stream_resolve(CUstream handle, bool per_thread) {
    static _Thread_local CUstream own_streams[MAX_DEVICES];
    if (handle == CU_STREAM_LEGACY || (!handle && !per_thread))
        return &current_context->legacy;
    if (handle && handle != CU_STREAM_PER_THREAD)
        return handle;
    CUstream *own = &own_streams[current_context->device];
    if (!*own || (*own)->context != current_context)
        stream_create(own, CU_STREAM_DEFAULT);
    return *own;
}

static uint64_t ready_ns(CUstream stream) {
    CUcontext context = stream->context;
    if (stream == &context->legacy)
        return context->blocking_tail_ns;
    if (stream->flags & CU_STREAM_NON_BLOCKING)
        return stream->tail_ns;
    return fake_max(stream->tail_ns, context->legacy.tail_ns);
}

static void occupy(CUstream stream, uint64_t end_ns) {
    CUcontext context = stream->context;
    stream->tail_ns = end_ns;
    context->tail_ns = fake_max(context->tail_ns, end_ns);
    if (!(stream->flags & CU_STREAM_NON_BLOCKING))
        context->blocking_tail_ns = fake_max(context->blocking_tail_ns, end_ns);
}

uint64_t stream_mark(CUstream stream, uint64_t not_before_ns) {
    uint64_t time_ns = fake_max(not_before_ns, fake_now_ns() + LAUNCH_LATENCY_NS);
    pthread_mutex_lock(&timeline_lock);
    time_ns = fake_max(time_ns, ready_ns(stream));
    occupy(stream, time_ns);
    pthread_mutex_unlock(&timeline_lock);
    return time_ns;
}

static uint64_t *copy_engine(CUcontext context, const struct fake_operation *operation) {
    if (operation->kind != CUPTI_ACTIVITY_KIND_MEMCPY)
        return NULL;
    if (operation->source <= CUPTI_ACTIVITY_MEMORY_KIND_PINNED)
        return &context->upload_tail_ns;
    if (operation->destination <= CUPTI_ACTIVITY_MEMORY_KIND_PINNED)
        return &context->download_tail_ns;
    return NULL;
}

/* Gives the operation its times, and returns when the queue will have room for it. */
static uint64_t schedule(CUstream stream, struct fake_operation *operation, uint64_t duration_ns,
                         uint64_t start_ns) {
    CUcontext context = stream->context;
    uint64_t *engine_ns = copy_engine(context, operation);
    uint64_t *channel_ns = &context->channel_start_ns[stream->channel];

    pthread_mutex_lock(&timeline_lock);
    start_ns = fake_max(start_ns, ready_ns(stream));
    start_ns = fake_max(start_ns, engine_ns ? *engine_ns : *channel_ns);
    operation->start_ns = start_ns;
    operation->end_ns = start_ns + fake_max(duration_ns, 1);
    if (engine_ns)
        *engine_ns = operation->end_ns;
    else
        *channel_ns = start_ns;
    occupy(stream, operation->end_ns);

    uint64_t *slot_ns = &stream->queued_ends_ns[stream->queued_count++ % FAKE_QUEUE_DEPTH];
    uint64_t room_ns = *slot_ns;
    *slot_ns = operation->end_ns;
    pthread_mutex_unlock(&timeline_lock);
    return room_ns;
}

CUresult stream_submit(CUstream stream, struct fake_operation *operation, uint64_t duration_ns,
                       uint64_t not_before_ns) {
    CUcontext context = stream->context;
    operation->correlation = call_correlation();
    operation->device = context->device;
    operation->context = context->id;
    operation->stream = stream->id;
    operation->channel = stream->channel;
    if (stream->capture)
        return capture_add(stream, operation, duration_ns);
    if (stream == &context->legacy && context->blocking_captures)
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;

    uint64_t now_ns = fake_now_ns();
    uint64_t earliest_ns = fake_max(not_before_ns, now_ns + LAUNCH_LATENCY_NS);
    uint64_t room_ns = schedule(stream, operation, duration_ns, earliest_ns);
    if (room_ns > now_ns) {
        fake_sleep_until(room_ns);
        announce_overhead(CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL, now_ns);
    }
    announce_operation(operation);
    return CUDA_SUCCESS;
}

CUresult wait_until(uint64_t time_ns) {
    fake_sleep_until(time_ns);
    return fake_faulted() ? CUDA_ERROR_ASSERT : CUDA_SUCCESS;
}

static uint64_t stream_done_ns(CUstream stream) {
    pthread_mutex_lock(&timeline_lock);
    uint64_t time_ns = stream == &stream->context->legacy ? ready_ns(stream) : stream->tail_ns;
    pthread_mutex_unlock(&timeline_lock);
    return time_ns;
}

static CUresult wait_with_host_functions(uint64_t time_ns) {
    CUresult result = wait_until(time_ns);
    while (pending_host_functions)
        sched_yield();
    return result;
}

CUresult stream_synchronize(CUstream stream) {
    if (stream->capture)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    return wait_with_host_functions(stream_done_ns(stream));
}

CUresult stream_query(CUstream stream) {
    if (stream->capture)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    return stream_done_ns(stream) > fake_now_ns() ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

uint64_t context_tail_ns(CUcontext context) {
    pthread_mutex_lock(&timeline_lock);
    uint64_t time_ns = context->tail_ns;
    pthread_mutex_unlock(&timeline_lock);
    return time_ns;
}

CUresult context_synchronize(CUcontext context) {
    return wait_with_host_functions(context_tail_ns(context ? context : current_context));
}

struct host_function {
    uint64_t start_ns;
    CUhostFn function;
    CUstreamCallback callback;
    CUstream handle;
    void *data;
};

static void *run_host_function(void *argument) {
    struct host_function *host = argument;
    fake_sleep_until(host->start_ns);
    if (host->function)
        host->function(host->data);
    else
        host->callback(host->handle, CUDA_SUCCESS, host->data);
    free(host);
    pending_host_functions--;
    return NULL;
}

/* The stream is held for a fixed time, since the function's own is not known in advance. */
CUresult stream_run_host_function(CUstream stream, CUhostFn function, CUstreamCallback callback,
                                  CUstream handle, void *data) {
    if (!function && !callback)
        return CUDA_ERROR_INVALID_VALUE;
    if (stream->capture)
        return CUDA_SUCCESS;
    struct host_function *host = malloc(sizeof *host);
    *host = (struct host_function){stream_mark(stream, 0), function, callback, handle, data};
    stream_mark(stream, host->start_ns + HOST_FUNCTION_NS);
    pending_host_functions++;
    pthread_t thread;
    pthread_create(&thread, NULL, run_host_function, host);
    pthread_detach(thread);
    return CUDA_SUCCESS;
}
