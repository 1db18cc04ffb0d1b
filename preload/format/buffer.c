#include "format/buffer.h"

#include <stdlib.h>
#include <string.h>

void *buffer_extend(struct buffer *buffer, size_t size_bytes) {
    size_t needed_bytes = buffer->size_bytes + size_bytes;
    if (needed_bytes > buffer->capacity_bytes || !buffer->data) {
        size_t capacity_bytes = needed_bytes + needed_bytes / 2 + 64;
        unsigned char *data = realloc(buffer->data, capacity_bytes);
        if (!data)
            return NULL;
        buffer->data = data;
        buffer->capacity_bytes = capacity_bytes;
    }
    void *room = buffer->data + buffer->size_bytes;
    buffer->size_bytes = needed_bytes;
    return room;
}

bool buffer_append(struct buffer *buffer, const void *data, size_t size_bytes) {
    void *room = buffer_extend(buffer, size_bytes);
    if (room && size_bytes)
        memcpy(room, data, size_bytes);
    return room != NULL;
}

void buffer_release(struct buffer *buffer) {
    free(buffer->data);
    *buffer = (struct buffer){0};
}
