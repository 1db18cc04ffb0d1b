#include "read/read.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "read/importers.h"
#include "read/native.h"
#include "read/unrecorded.h"

static const struct reader *const readers[] = {
    &native_reader, &kineto_reader, &nsys_reader, &nsys_report_reader, &nsys_stream_reader, NULL,
};

bool read_check_text(const struct model *model, GError **error) {
    return model->text_bytes <= READ_MAX_TEXT_BYTES ||
           error_set(error, ERROR_TOO_LARGE, "has more than the limit of %d MiB of distinct names",
                     READ_MAX_TEXT_BYTES >> 20);
}

static bool read_head(const char *path, unsigned char *head, size_t *size_bytes, GError **error) {
    struct stat status;
    if (stat(path, &status) != 0)
        return error_set(error, ERROR_UNREADABLE, "%s", g_strerror(errno));
    if (S_ISDIR(status.st_mode))
        return error_set(error, ERROR_FOREIGN, "is a directory, and this command reads one trace");
    if (!S_ISREG(status.st_mode))
        return error_set(error, ERROR_FOREIGN, "is a pipe or device; save the trace to a file");
    FILE *file = fopen(path, "rbe");
    if (!file)
        return error_set(error, ERROR_UNREADABLE, "%s", g_strerror(errno));
    *size_bytes = fread(head, 1, READ_HEAD_BYTES, file);
    int cause = ferror(file) ? errno : 0;
    fclose(file);
    if (cause)
        return error_set(error, ERROR_UNREADABLE, "%s", g_strerror(cause));
    return *size_bytes || error_set(error, ERROR_UNREADABLE, "the file is empty");
}

static const struct reader *reader_for(const char *path, GError **error) {
    unsigned char head[READ_HEAD_BYTES];
    size_t size_bytes = 0;
    if (!read_head(path, head, &size_bytes, error))
        return NULL;
    for (const struct reader *const *reader = readers; *reader; reader++)
        if ((*reader)->recognises(head, size_bytes))
            return *reader;
    if (size_bytes >= 4 && memcmp(head, "\177ELF", 4) == 0)
        error_set(error, ERROR_FOREIGN,
                  "is a program, not a trace; run it under LD_PRELOAD=libtrace.so to record one");
    else if (size_bytes >= 2 &&
             (memcmp(head, "\xff\xfe", 2) == 0 || memcmp(head, "\xfe\xff", 2) == 0))
        error_set(error, ERROR_FOREIGN, "is UTF-16 text; a JSON trace must be saved as UTF-8");
    else
        error_set(error, ERROR_FOREIGN,
                  "is not a gputrace trace, torch.profiler JSON or Nsight Systems SQLite export");
    return NULL;
}

static struct model *read_with(const struct reader *reader, const char *path,
                               const struct read_options *options, GError **error) {
    struct model *model = model_new(path);
    if (!reader->read(model, options, error)) {
        model_free(model);
        return NULL;
    }
    model_crop(model, &options->window);
    model_finish(model);
    unrecorded_count(model, &options->window);
    return model;
}

struct model *read_trace(const char *path, const struct read_options *options, GError **error) {
    const struct reader *reader = reader_for(path, error);
    struct model *model = reader ? read_with(reader, path, options, error) : NULL;
    if (!model)
        g_prefix_error(error, "%s: ", path);
    return model;
}

bool read_trace_in_parts(const char *path, const struct read_options *options,
                         read_part_handler handle, void *data, GError **error) {
    const struct reader *reader = reader_for(path, error);
    bool done = false;
    if (reader && reader->read_in_parts) {
        done = reader->read_in_parts(path, options, handle, data, error);
    } else if (reader) {
        struct model *model = read_with(reader, path, options, error);
        done = model != NULL;
        if (done)
            handle(model, data);
    }
    if (!done)
        g_prefix_error(error, "%s: ", path);
    return done;
}
