/* What commands share once the command line is parsed. */
#include "cli/command.h"
#include "cli/progress.h"
#include "model/units.h"
#include "output/health.h"
#include "output/text.h"

enum {
    JSON_SCHEMA = 1
};

void cli_warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = text_safe(raw);
    progress_clear();
    fprintf(stderr, "gputrace-analyze: %s\n", safe);
}

void invocation_warn_if_incomplete(const struct model *model) {
    const GPtrArray *notes = model->health.notes;
    if (!model->health.complete)
        cli_warn("warning: %s is incomplete. %s", model->path,
                 notes->len ? (const char *)notes->pdata[0] : "");
}

struct model *invocation_read(const struct invocation *invocation, const char *path,
                              GError **error) {
    struct model *model = read_trace(path, &invocation->read, error);
    progress_clear();
    if (model && !invocation->is_one_of_many)
        invocation_warn_if_incomplete(model);
    return model;
}

struct table_sink invocation_begin_output(const struct invocation *invocation, const char *kind) {
    struct table_sink sink = {.format = invocation->format, .page = &invocation->page};
    progress_clear();
    if (sink.format == FORMAT_JSON) {
        sink.json = json_new(invocation->page.file, true);
        json_begin_object(sink.json, NULL);
        json_int(sink.json, "schema", JSON_SCHEMA);
        json_string(sink.json, "kind", kind);
    }
    return sink;
}

void invocation_end_output(struct table_sink *sink) {
    if (sink->json)
        json_end_object(sink->json);
    g_clear_pointer(&sink->json, json_free);
}

void invocation_end_with_health(struct table_sink *sink, const struct model *model,
                                const struct symbols *symbols) {
    if (sink->format == FORMAT_JSON)
        health_json(sink->json, model, symbols);
    else if (sink->format == FORMAT_TEXT)
        health_print(sink->page, model, symbols);
    else if (health_dropped_records(model))
        cli_warn("warning: %s lacks %s records that were lost while tracing", model->path,
                 units_count(health_dropped_records(model)).text);
    invocation_end_output(sink);
}
