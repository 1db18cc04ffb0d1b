/* A growing run of bytes, for code that cannot use GLib. Zero-initialised, it is empty. */
#ifndef GPUTRACE_FORMAT_BUFFER_H
#define GPUTRACE_FORMAT_BUFFER_H

#include <stdbool.h>
#include <stddef.h>

struct buffer {
    unsigned char *data;
    size_t size_bytes;
    size_t capacity_bytes;
};

/* Adds room at the end and returns it, uninitialised; NULL when memory runs out. */
void *buffer_extend(struct buffer *buffer, size_t size_bytes);

bool buffer_append(struct buffer *buffer, const void *data, size_t size_bytes);

void buffer_release(struct buffer *buffer);

#endif
