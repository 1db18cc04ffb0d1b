#include "sink/trace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/config.h"
#include "format/container.h"

enum {
    SEGMENTS_PER_KEEP = 8,
    /* The file is rewritten to trim it, so it may overrun its limit by this part first. */
    OVERRUN_DIVISOR = 4,
};

struct segment {
    uint64_t offset_bytes;
    uint64_t start_ns;
};

static struct output output = {.file = -1};
static char absolute_path[PATH_MAX];
static struct stat identity;
static uint64_t size_bytes;
static uint64_t chunk_end_ns;  /* when the last chunk was written */
static struct buffer segments; /* struct segment, oldest first */

bool trace_file_open(void) {
    if (!output_claim(&output))
        return false;
    /* With stdout closed the trace would become it, and the program would print into it. */
    if (output.file <= STDERR_FILENO) {
        int moved = fcntl(output.file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close(output.file);
        output.file = moved;
    }
    return fstat(output.file, &identity) == 0 &&
           (!output.is_regular || realpath(output.path, absolute_path));
}

const struct output *trace_file_output(void) {
    return &output;
}

/* A program that closes every descriptor may have reused ours for a file of its own. */
static bool is_still_ours(void) {
    struct stat now;
    if (fstat(output.file, &now) == 0 && now.st_dev == identity.st_dev &&
        now.st_ino == identity.st_ino)
        return true;
    errno = EBADF;
    return false;
}

static bool write_all(int file, const void *data, size_t count) {
    for (const char *at = data; count;) {
        ssize_t written = write(file, at, count);
        if (written < 0 && errno != EINTR)
            return false;
        if (written > 0) {
            at += written;
            count -= (size_t)written;
        }
    }
    return true;
}

static bool write_header(int file) {
    struct trace_header header = {trace_header_tag, FORMAT_MAJOR, FORMAT_MINOR, output.run_id};
    return write_all(file, &header, sizeof header);
}

static bool write_trailer(int file) {
    struct trace_trailer trailer = {trace_trailer_tag, clock_now_ns()};
    return write_all(file, &trailer, sizeof trailer);
}

bool trace_file_write_header(void) {
    size_bytes = sizeof(struct trace_header);
    return is_still_ours() && write_header(output.file);
}

static bool copy_from(int destination, uint64_t offset_bytes) {
    if (!write_header(destination))
        return false;
    for (off_t at = (off_t)offset_bytes; (uint64_t)at < size_bytes;)
        if (sendfile(destination, output.file, &at, size_bytes - (uint64_t)at) <= 0)
            return false;
    return true;
}

static struct segment *segment_at(size_t index) {
    return (struct segment *)segments.data + index;
}

static size_t segment_count(void) {
    return segments.size_bytes / sizeof(struct segment);
}

/* Whether what follows the segment's start exceeds the limit times `share`. */
static bool exceeds(const struct segment *segment, double share) {
    if (config.keep_bytes)
        return (double)(size_bytes - segment->offset_bytes) > (double)config.keep_bytes * share;
    return (double)(chunk_end_ns - segment->start_ns) > (double)config.keep_ns * share;
}

/* A size is a ceiling, so the first segment under it is kept; a time is a floor. */
static size_t first_segment_to_keep(void) {
    size_t first = 0;
    while (first + 1 < segment_count() && exceeds(segment_at(first + !config.keep_bytes), 1))
        first++;
    return first;
}

/* The new file replaces the old in one rename, so there is a valid trace at every moment. */
static bool trim(void) {
    size_t first = first_segment_to_keep();
    if (!first)
        return true;
    char temporary[PATH_MAX + 8];
    snprintf(temporary, sizeof temporary, "%s.trim", absolute_path);
    int file = open(temporary, O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (file < 0)
        return false;
    flock(file, LOCK_EX);
    uint64_t offset_bytes = segment_at(first)->offset_bytes;
    bool replaced = copy_from(file, offset_bytes) && rename(temporary, absolute_path) == 0 &&
                    fstat(file, &identity) == 0 && dup3(file, output.file, O_CLOEXEC) >= 0;
    int cause = errno;
    close(file);
    if (!replaced) {
        unlink(temporary);
        errno = cause;
        return false;
    }
    uint64_t cut_bytes = offset_bytes - sizeof(struct trace_header);
    segments.size_bytes -= first * sizeof(struct segment);
    memmove(segment_at(0), segment_at(first), segments.size_bytes);
    for (size_t i = 0; i < segment_count(); i++)
        segment_at(i)->offset_bytes -= cut_bytes;
    size_bytes -= cut_bytes;
    return true;
}

bool trace_file_wants_segment(void) {
    return (config.keep_bytes || config.keep_ns) && output.is_regular &&
           (!segment_count() || exceeds(segment_at(segment_count() - 1), 1.0 / SEGMENTS_PER_KEEP));
}

bool trace_file_write_chunk(const struct buffer *encoded, bool starts_segment) {
    struct segment segment = {size_bytes, chunk_end_ns};
    if (!is_still_ours() || !write_all(output.file, encoded->data, encoded->size_bytes) ||
        (starts_segment && !buffer_append(&segments, &segment, sizeof segment)))
        return false;
    size_bytes += encoded->size_bytes;
    chunk_end_ns = clock_now_ns();
    return !segment_count() || !exceeds(segment_at(0), 1 + 1.0 / OVERRUN_DIVISOR) || trim();
}

bool trace_file_snapshot(char *path, size_t path_bytes) {
    if (!output.is_regular) {
        errno = ESPIPE;
        return false;
    }
    int file;
    unsigned number = 0;
    do {
        snprintf(path, path_bytes, "%s.snapshot%u", absolute_path, ++number);
        file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (file < 0 && errno == EEXIST);
    if (file < 0)
        return false;
    bool copied =
        is_still_ours() && copy_from(file, sizeof(struct trace_header)) && write_trailer(file);
    return close(file) == 0 && copied;
}

bool trace_file_finish(void) {
    return is_still_ours() && trim() && write_trailer(output.file);
}

bool trace_file_remove_unless_alone(void) {
    return output.is_regular && output_has_companions(&output, absolute_path) &&
           unlink(absolute_path) == 0;
}

void trace_file_abandon(void) {
    if (is_still_ours())
        close(output.file);
    output.file = -1;
}
