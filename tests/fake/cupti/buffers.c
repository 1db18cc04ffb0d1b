/* Activity buffers: asking the client for them, filling them, and handing them back. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#include "fake_cupti.h"

#define WORKER_PERIOD_NS (5 * FAKE_MS)

/* Lies before each record, so that a client that reads past an older layout finds no zeros. */
struct prefix {
    uint32_t size_bytes, previous_size_bytes;
};

struct buffer {
    uint8_t *data;
    size_t capacity_bytes, used_bytes;
    uint32_t last_size_bytes;
    uint64_t finished_ns;
    bool has_lost_times;
    struct buffer *next;
};

/* The client is called with these held, as it is by the real CUPTI. */
static pthread_mutex_t fill_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t delivery_lock = PTHREAD_MUTEX_INITIALIZER;

static _Atomic CUpti_BuffersCallbackRequestFunc request;
static _Atomic CUpti_BuffersCallbackCompleteFunc complete;
static _Atomic bool enabled[CUPTI_ACTIVITY_KIND_COUNT];
static _Atomic size_t dropped;
static struct buffer *buffers, *filling;
static uint64_t gpu_records;
static long drop_every, late_ns;
static bool is_unordered;

__attribute__((constructor)) static void read_settings(void) {
    drop_every = fake_setting("FAKE_CUPTI_DROP_EVERY", 0);
    late_ns = fake_setting("FAKE_CUPTI_LATE_MS", 0) * FAKE_MS;
    is_unordered = fake_setting("FAKE_CUPTI_UNORDERED", 0);
}

bool fake_cupti_enabled(CUpti_ActivityKind kind) {
    return enabled[kind];
}

static void start_buffer(CUpti_BuffersCallbackRequestFunc ask, size_t needed_bytes) {
    size_t max_records = 0;
    filling = calloc(1, sizeof *filling);
    fake_cupti_callback_depth++;
    ask(&filling->data, &filling->capacity_bytes, &max_records);
    fake_cupti_callback_depth--;
    if (!filling->data || filling->capacity_bytes < needed_bytes || (uintptr_t)filling->data % 8)
        fake_cupti_violation("a buffer was refused, too small or misaligned");

    struct buffer **end = &buffers;
    while (*end && !is_unordered)
        end = &(*end)->next;
    filling->next = *end;
    *end = filling;
}

void fake_cupti_emit(const void *record, size_t size_bytes, uint64_t finished_ns) {
    CUpti_ActivityKind kind = ((const CUpti_Activity *)record)->kind;
    CUpti_BuffersCallbackRequestFunc ask = request;
    if (!enabled[kind] || !ask)
        return;
    uint32_t slot_bytes = sizeof(struct prefix) + (size_bytes + 7) / 8 * 8;
    pthread_mutex_lock(&fill_lock);
    if (drop_every && kind != CUPTI_ACTIVITY_KIND_OVERHEAD && ++gpu_records % drop_every == 0) {
        dropped++;
    } else {
        if (!filling || filling->used_bytes + slot_bytes > filling->capacity_bytes)
            start_buffer(ask, slot_bytes);
        struct prefix *prefix = (struct prefix *)(filling->data + filling->used_bytes);
        *prefix = (struct prefix){slot_bytes, filling->last_size_bytes};
        memcpy(prefix + 1, record, size_bytes);
        filling->used_bytes += slot_bytes;
        filling->last_size_bytes = slot_bytes;
        filling->finished_ns = fake_max(filling->finished_ns, finished_ns + late_ns);
    }
    pthread_mutex_unlock(&fill_lock);
}

void fake_cupti_lose_times(void) {
    pthread_mutex_lock(&fill_lock);
    for (struct buffer *buffer = buffers; buffer; buffer = buffer->next)
        buffer->has_lost_times = true;
    filling = NULL;
    pthread_mutex_unlock(&fill_lock);
}

static struct prefix *step(struct prefix *prefix, ptrdiff_t bytes) {
    return (struct prefix *)((uint8_t *)prefix + bytes);
}

enum delivery {
    FULL_BUFFERS,
    FINISHED_BUFFERS,
    ALL_BUFFERS
};

static struct buffer *take_buffers(enum delivery which, uint64_t now_ns) {
    struct buffer *taken = NULL, **taken_end = &taken;
    pthread_mutex_lock(&fill_lock);
    for (struct buffer **link = &buffers; *link;) {
        struct buffer *buffer = *link;
        bool is_held = buffer->finished_ns > now_ns || (which == FULL_BUFFERS && buffer == filling);
        if (is_held && which != ALL_BUFFERS) {
            link = &buffer->next;
            continue;
        }
        if (buffer == filling)
            filling = NULL;
        *link = buffer->next;
        buffer->next = NULL;
        *taken_end = buffer;
        taken_end = &buffer->next;
    }
    pthread_mutex_unlock(&fill_lock);
    return taken;
}

/* A buffer goes to whoever is registered now, even if someone else supplied it. */
static void deliver(enum delivery which) {
    pthread_mutex_lock(&delivery_lock);
    CUpti_BuffersCallbackCompleteFunc hand_over = complete;
    uint64_t now_ns = fake_now_ns();
    bool faulted = fake_faulted();
    struct buffer *next = hand_over ? take_buffers(which, now_ns) : NULL;
    for (struct buffer *buffer; (buffer = next); free(buffer)) {
        struct prefix *first = (struct prefix *)buffer->data;
        for (struct prefix *at = first; at < step(first, buffer->used_bytes);
             at = step(at, at->size_bytes))
            fake_cupti_settle((CUpti_Activity *)(at + 1), now_ns,
                              faulted || buffer->has_lost_times);
        fake_cupti_callback_depth++;
        hand_over(NULL, 0, buffer->data, buffer->capacity_bytes, buffer->used_bytes);
        fake_cupti_callback_depth--;
        next = buffer->next;
    }
    pthread_mutex_unlock(&delivery_lock);
}

static void *work(void *unused) {
    for (;;) {
        fake_sleep_until(fake_now_ns() + WORKER_PERIOD_NS);
        deliver(FULL_BUFFERS);
    }
    return NULL;
}

static void start_worker(void) {
    pthread_t worker;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_create(&worker, NULL, work, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_detach(worker);
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    CUPTI_ENTRY();
    if (!funcBufferRequested || !funcBufferCompleted)
        return CUPTI_ERROR_INVALID_PARAMETER;
    complete = funcBufferCompleted;
    request = funcBufferRequested;
    pthread_once(&once, start_worker);
    return CUPTI_SUCCESS;
}

void fake_cupti_stop_activity(void) {
    for (int kind = 0; kind < CUPTI_ACTIVITY_KIND_COUNT; kind++)
        enabled[kind] = false;
    request = NULL;
    complete = NULL;
}

static CUptiResult set_enabled(CUpti_ActivityKind kind, bool enable) {
    if (kind >= CUPTI_ACTIVITY_KIND_COUNT)
        return CUPTI_ERROR_NOT_COMPATIBLE;
    if (enable && kind == CUPTI_ACTIVITY_KIND_KERNEL)
        fake_cupti_violation("CUPTI_ACTIVITY_KIND_KERNEL would serialize the program's kernels");
    enabled[kind] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    CUPTI_ENTRY();
    return set_enabled(kind, true);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    CUPTI_ENTRY();
    return set_enabled(kind, false);
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attr, size_t *valueSize,
                                      void *value) {
    CUPTI_ENTRY();
    return valueSize && value ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
    CUPTI_ENTRY();
    if (fake_cupti_callback_depth)
        fake_cupti_violation("flushed inside a callback");
    if (!complete)
        return CUPTI_ERROR_INVALID_OPERATION;
    deliver(flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED ? ALL_BUFFERS : FINISHED_BUFFERS);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity **record) {
    struct prefix *at = (struct prefix *)buffer, *end = step(at, validBufferSizeBytes);
    if (*record && !is_unordered) {
        at = (struct prefix *)*record - 1;
        at = step(at, at->size_bytes);
    } else if (*record) {
        at = (struct prefix *)*record - 1;
        at = at->previous_size_bytes ? step(at, -(ptrdiff_t)at->previous_size_bytes) : end;
    } else {
        while (is_unordered && at < end && step(at, at->size_bytes) < end)
            at = step(at, at->size_bytes);
    }
    if (at >= end)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)(at + 1);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId, size_t *count) {
    CUPTI_ENTRY();
    *count = atomic_exchange(&dropped, 0);
    return CUPTI_SUCCESS;
}
