#include "output/export.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "model/error.h"
#include "output/chrome.h"
#include "output/html/html.h"
#include "output/sqlite.h"

#define GZIP_SUFFIX ".gz"

static void write_html(const struct diagnosis *diagnosis, FILE *file,
                       const struct export_options *options) {
    html_write(diagnosis, file, options->page_events);
}

static void write_chrome(const struct diagnosis *diagnosis, FILE *file,
                         G_GNUC_UNUSED const struct export_options *options) {
    chrome_write(diagnosis, file);
}

const struct export_format export_formats[] = {
    {"html", {".html", ".htm"}, write_html},
    {"chrome", {".json"}, write_chrome},
    {"sqlite", {".sqlite", ".sqlite3", ".db"}, .write_path = sqlite_write},
};

const size_t export_format_count = G_N_ELEMENTS(export_formats);

const struct export_format *export_format_named(const char *name) {
    for (size_t row = 0; row < export_format_count; row++) {
        if (g_str_equal(name, export_formats[row].name))
            return &export_formats[row];
    }
    return NULL;
}

const struct export_format *export_format_of_path(const char *path) {
    g_autofree char *name = g_ascii_strdown(path, -1);
    if (g_str_has_suffix(name, GZIP_SUFFIX))
        name[strlen(name) - strlen(GZIP_SUFFIX)] = '\0';
    for (size_t row = 0; row < export_format_count; row++) {
        for (const char *const *suffix = export_formats[row].suffixes; *suffix; suffix++) {
            if (g_str_has_suffix(name, *suffix))
                return &export_formats[row];
        }
    }
    return NULL;
}

struct export_file {
    const struct export_format *format;
    char *path;
    char *draft_path; /* NULL for a pipe or device, and once renamed */
    int descriptor;
    bool is_gzipped;
};

static bool fail(const struct export_file *file, const char *cause, GError **error) {
    return error_set(error, ERROR_UNWRITABLE, "cannot write %s: %s", file->path, cause);
}

static bool open_descriptor(struct export_file *file, GError **error) {
    struct stat status = {.st_mode = S_IFREG | DEFFILEMODE};
    bool is_output = g_str_equal(file->path, "-");
    bool is_regular = !is_output && (stat(file->path, &status) != 0 || S_ISREG(status.st_mode));
    if (!file->format->write && (file->is_gzipped || !is_regular))
        return error_set(error, ERROR_USAGE, "the %s format needs an ordinary file, not gzipped",
                         file->format->name);
    if (is_regular) {
        char *target = realpath(file->path, NULL); /* a link stays a link */
        if (target) {
            g_free(file->path);
            file->path = target;
        }
        file->draft_path = g_strconcat(file->path, ".XXXXXX", NULL);
        file->descriptor =
            g_mkstemp_full(file->draft_path, O_RDWR | O_CLOEXEC, (int)status.st_mode & DEFFILEMODE);
    } else {
        file->descriptor = is_output ? dup(STDOUT_FILENO) : open(file->path, O_WRONLY | O_CLOEXEC);
    }
    if (file->descriptor >= 0)
        return true;
    fail(file, g_strerror(errno), error);
    g_clear_pointer(&file->draft_path, g_free);
    return false;
}

struct export_file *export_open(const struct export_format *format, const char *path,
                                GError **error) {
    struct export_file *file = g_new(struct export_file, 1);
    *file =
        (struct export_file){format, g_strdup(path), NULL, -1, g_str_has_suffix(path, GZIP_SUFFIX)};
    if (!open_descriptor(file, error))
        g_clear_pointer(&file, export_close);
    return file;
}

static ssize_t write_gzipped(void *gzip, const char *text, size_t size_bytes) {
    return (ssize_t)gzfwrite(text, 1, size_bytes, gzip);
}

static int close_gzipped(void *gzip) {
    return gzclose(gzip) == Z_OK ? 0 : EOF;
}

static bool write_stream(struct export_file *file, const struct diagnosis *diagnosis,
                         const struct export_options *options, GError **error) {
    static const cookie_io_functions_t gzipped = {.write = write_gzipped, .close = close_gzipped};
    FILE *stream = file->is_gzipped ? fopencookie(gzdopen(file->descriptor, "w3"), "w", gzipped)
                                    : fdopen(file->descriptor, "w");
    if (!stream)
        return fail(file, g_strerror(errno), error);
    file->descriptor = -1;
    file->format->write(diagnosis, stream, options);
    bool has_failed = ferror(stream);
    return (fclose(stream) == 0 && !has_failed) || fail(file, g_strerror(errno), error);
}

bool export_write(struct export_file *file, const struct diagnosis *diagnosis,
                  const struct export_options *options, GError **error) {
    g_autoptr(GError) cause = NULL;
    if (!file->format->write) {
        if (!file->format->write_path(diagnosis, file->draft_path, &cause))
            return fail(file, cause->message, error);
    } else if (!write_stream(file, diagnosis, options, error)) {
        return false;
    }
    if (file->draft_path && rename(file->draft_path, file->path) != 0)
        return fail(file, g_strerror(errno), error);
    g_clear_pointer(&file->draft_path, g_free);
    return true;
}

void export_close(struct export_file *file) {
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (file->draft_path)
        unlink(file->draft_path);
    g_free(file->draft_path);
    g_free(file->path);
    g_free(file);
}
