#include "cupti/buffers.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "cupti/records.h"

enum {
    /* Small, since a fault or a hang costs the times of a whole unfinished buffer. */
    BUFFER_BYTES = 512 << 10,
    WAKE_AT_BUFFERS = 4,
    /* Beyond this the thread that delivers a buffer must read it too, which bounds the memory. */
    MAX_FULL_BUFFERS = 24,
    LEAST_SPARE_BUFFERS = 3, /* so that a launch need not wait for fresh pages */
    MAX_SPARE_BUFFERS = 16,
};

struct activity_buffer {
    struct activity_buffer *next;
    size_t used_bytes;
    alignas(64) uint8_t data[BUFFER_BYTES];
};

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t reading_lock = PTHREAD_MUTEX_INITIALIZER;
static struct activity_buffer *spare, *oldest_full, **full_end = &oldest_full;
static size_t full_count, spare_count;
static struct worker *reader_to_wake;

static struct activity_buffer *new_buffer(void) {
    struct activity_buffer *buffer = aligned_alloc(alignof(struct activity_buffer), sizeof *buffer);
    if (buffer)
        memset(buffer, 0, sizeof *buffer);
    return buffer;
}

static void CUPTIAPI lend_buffer(uint8_t **data, size_t *size_bytes, size_t *max_records) {
    pthread_mutex_lock(&list_lock);
    struct activity_buffer *buffer = spare;
    if (buffer) {
        spare = buffer->next;
        spare_count--;
    }
    pthread_mutex_unlock(&list_lock);
    if (!buffer)
        buffer = new_buffer();
    *data = buffer ? buffer->data : NULL;
    *size_bytes = buffer ? BUFFER_BYTES : 0;
    *max_records = 0;
}

static void CUPTIAPI take_back_buffer(CUcontext context, uint32_t stream, uint8_t *data,
                                      size_t size_bytes, size_t used_bytes) {
    (void)context, (void)stream, (void)size_bytes;
    if (!data)
        return;
    struct activity_buffer *buffer = (void *)(data - offsetof(struct activity_buffer, data));
    buffer->next = NULL;
    buffer->used_bytes = used_bytes;
    pthread_mutex_lock(&list_lock);
    *full_end = buffer;
    full_end = &buffer->next;
    size_t count = ++full_count;
    pthread_mutex_unlock(&list_lock);
    if (count >= MAX_FULL_BUFFERS)
        buffers_drain();
    else if (count == WAKE_AT_BUFFERS)
        worker_wake(reader_to_wake);
}

/* Otherwise CUPTI clears each buffer inside the launch that asks for it. */
static void promise_cleared_buffers(uint8_t promises) {
    cupti.ActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER,
                               &(size_t){sizeof promises}, &promises);
}

void buffers_unregister(void) {
    promise_cleared_buffers(false);
}

CUptiResult buffers_register(struct worker *reader) {
    reader_to_wake = reader;
    promise_cleared_buffers(true);
    return cupti.ActivityRegisterCallbacks(lend_buffer, take_back_buffer);
}

static struct activity_buffer *take_oldest_full(void) {
    pthread_mutex_lock(&list_lock);
    struct activity_buffer *buffer = oldest_full;
    if (buffer) {
        full_count--;
        if (!(oldest_full = buffer->next))
            full_end = &oldest_full;
    }
    pthread_mutex_unlock(&list_lock);
    return buffer;
}

static void recycle(struct activity_buffer *buffer) {
    pthread_mutex_lock(&list_lock);
    bool is_kept = spare_count < MAX_SPARE_BUFFERS;
    if (is_kept) {
        buffer->next = spare;
        spare = buffer;
        spare_count++;
    }
    pthread_mutex_unlock(&list_lock);
    if (!is_kept)
        free(buffer);
}

static bool lacks_spares(void) {
    pthread_mutex_lock(&list_lock);
    bool lacks = spare_count < LEAST_SPARE_BUFFERS;
    pthread_mutex_unlock(&list_lock);
    return lacks;
}

void buffers_drain(void) {
    pthread_mutex_lock(&reading_lock);
    /* A limit, so that a stream of buffers cannot keep the reader from its other work. */
    struct activity_buffer *buffer;
    for (int i = 0; i < 2 * MAX_FULL_BUFFERS && (buffer = take_oldest_full()); i++) {
        records_convert(buffer->data, buffer->used_bytes);
        memset(buffer->data, 0, BUFFER_BYTES);
        recycle(buffer);
    }
    while (lacks_spares() && (buffer = new_buffer()))
        recycle(buffer);
    pthread_mutex_unlock(&reading_lock);
}
