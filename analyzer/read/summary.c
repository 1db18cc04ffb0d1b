#include "read/summary.h"

#include <errno.h>
#include <stdio.h>
#include <yajl/yajl_tree.h>
#include <zlib.h>

enum {
    KNOWN_SCHEMA = 1,
    MAX_SUMMARY_MIB = 64,
    MAX_DEPTH = 64, /* yajl frees a tree by recursion */
    KEPT_KERNELS = 64,
    HEAD_BYTES = 256,
};

static const char *after_bom(const char *text) {
    return g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text;
}

bool read_is_summary(const char *path) {
    char head[HEAD_BYTES + 1] = "";
    /* Reading a pipe here would take its first bytes from the reader. */
    gzFile file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? gzopen(path, "rb") : NULL;
    if (!file)
        return false;
    gzread(file, head, HEAD_BYTES);
    gzclose(file);
    return g_regex_match_simple("^\\s*\\{\\s*\"schema\"\\s*:", after_bom(head), G_REGEX_RAW, 0);
}

static yajl_val member(yajl_val object, const char *key) {
    return yajl_tree_get(object, (const char *[]){key, NULL}, yajl_t_any);
}

/* No figure is so large that sums over a job's ranks could overflow a double. */
static int64_t number(yajl_val object, const char *key, int64_t otherwise) {
    yajl_val value = member(object, key);
    if (!YAJL_IS_INTEGER(value))
        return otherwise;
    return CLAMP(YAJL_GET_INTEGER(value), otherwise == -1 ? -1 : 0, MODEL_MAX_NS);
}

static const char *keep(struct summary *summary, yajl_val value) {
    return YAJL_IS_STRING(value) ? g_string_chunk_insert_const(summary->strings, value->u.string)
                                 : NULL;
}

static const char *text_of(struct summary *summary, yajl_val object, const char *key) {
    return keep(summary, member(object, key));
}

static size_t length(yajl_val array) {
    return YAJL_IS_ARRAY(array) ? array->u.array.len : 0;
}

static bool take_findings(struct summary *summary, yajl_val findings) {
    for (size_t i = 0; i < length(findings); i++) {
        yajl_val from = findings->u.array.values[i], site = member(from, "site");
        struct summary_finding finding = {
            .id = text_of(summary, from, "id"),
            .severity = text_of(summary, from, "severity"),
            .message = text_of(summary, from, "message"),
            .detail = text_of(summary, from, "detail"),
            .fix = text_of(summary, from, "fix"),
            .file = text_of(summary, site, "file"),
            .function = text_of(summary, site, "function"),
            .label = text_of(summary, site, "label"),
            .source_text = text_of(summary, site, "text"),
            .library = text_of(summary, site, "library"),
            .line = number(site, "line", 0),
            .example_ns = number(member(from, "example"), "start_ns", MODEL_UNKNOWN_NS),
            .count = number(from, "count", 0),
            .cost_ns = number(from, "cost_ns", MODEL_UNKNOWN_NS),
            .saving_ns = number(from, "saving_ns", MODEL_UNKNOWN_NS),
        };
        if (!finding.id || !finding.severity || !finding.message)
            return false;
        g_array_append_val(summary->findings, finding);
    }
    return true;
}

static void take_kernels(struct summary *summary, yajl_val kernels) {
    for (size_t i = 0; i < MIN(length(kernels), KEPT_KERNELS); i++) {
        yajl_val from = kernels->u.array.values[i];
        struct summary_kernel kernel = {text_of(summary, from, "short_name"),
                                        number(from, "total_ns", 0)};
        if (kernel.name)
            g_array_append_val(summary->kernels, kernel);
    }
}

static void take_process(struct summary *summary, yajl_val process) {
    summary->program = text_of(summary, process, "name");
    summary->host = text_of(summary, process, "host");
    summary->pid = number(process, "pid", 0);
    summary->rank = number(process, "rank", -1);
    summary->world_size = number(process, "world_size", 0);
}

static void take_figures(struct summary *summary, yajl_val root) {
    yajl_val health = member(root, "health"), totals = member(root, "totals");
    summary->complete = YAJL_IS_TRUE(member(health, "complete"));
    summary->gpu_timing = YAJL_IS_TRUE(member(health, "gpu_timing"));
    summary->gpu_complete = YAJL_IS_TRUE(member(health, "gpu_complete"));
    summary->unrecorded_launches = number(health, "unrecorded_launches", MODEL_UNKNOWN_NS);
    summary->dropped_records = number(health, "dropped_records", 0);
    yajl_val notes = member(health, "notes");
    for (size_t i = 0; i < length(notes); i++)
        if (YAJL_IS_STRING(notes->u.array.values[i]))
            g_ptr_array_add(summary->notes, (void *)keep(summary, notes->u.array.values[i]));

    summary->wall_ns = number(totals, "wall_ns", 0);
    summary->working_ns = number(totals, "working_ns", summary->wall_ns);
    summary->unexplained_ns = number(totals, "unexplained_ns", MODEL_UNKNOWN_NS);
    summary->gpu_busy_ns = number(totals, "gpu_busy_ns", MODEL_UNKNOWN_NS);
    summary->kernel_count = number(totals, "kernels", MODEL_UNKNOWN_NS);
    summary->idle_ns = number(member(root, "idle"), "total_ns", 0);
    summary->waiting_ns = number(member(root, "communication"), "waiting_ns", 0);
    summary->communicates = length(member(root, "collectives"));

    yajl_val steps = member(root, "steps");
    summary->warmup_count = number(steps, "warmup_count", 0);
    summary->step_count = MAX(0, number(steps, "count", 0) - summary->warmup_count);
    summary->steps_start_ns = number(steps, "start_ns", 0);
    summary->steps_ns = number(steps, "total_ns", 0);
    summary->steps_waiting_ns = number(steps, "waiting_ns", 0);
    summary->step_median_ns = number(steps, "median_ns", MODEL_UNKNOWN_NS);
    summary->step_p99_ns = number(steps, "p99_ns", MODEL_UNKNOWN_NS);
}

static bool take(struct summary *summary, yajl_val root, GError **error) {
    int64_t schema = number(root, "schema", 0);
    if (schema > KNOWN_SCHEMA)
        return error_set(error, ERROR_UNREADABLE,
                         "%s has schema %" G_GINT64_FORMAT ", and needs a newer gputrace-analyze",
                         summary->path, schema);
    if (member(root, "stragglers"))
        return error_set(error, ERROR_FOREIGN,
                         "%s is a merged report; merge the ranks' own summaries", summary->path);
    if (!schema || !member(root, "totals"))
        return error_set(error, ERROR_FOREIGN,
                         "%s is not the output of gputrace-analyze --json TRACE", summary->path);
    if (!take_findings(summary, member(root, "findings")))
        return error_set(error, ERROR_UNREADABLE,
                         "%s has a finding with no id, severity or message", summary->path);
    take_process(summary, member(root, "process"));
    take_figures(summary, root);
    take_kernels(summary, member(root, "kernels"));
    return true;
}

static bool nests_too_deep(const char *text) {
    bool in_string = false;
    for (int depth = 0; *text; text++) {
        if (*text == '\\' && text[1])
            text++;
        else if (*text == '"')
            in_string = !in_string;
        else if (!in_string)
            depth += (*text == '[' || *text == '{') - (*text == ']' || *text == '}');
        if (depth > MAX_DEPTH)
            return true;
    }
    return false;
}

struct summary *read_summary_text(const char *path, const char *text, GError **error) {
    char cause[128] = "it nests too deep";
    yajl_val root =
        nests_too_deep(text) ? NULL : yajl_tree_parse(after_bom(text), cause, sizeof cause);
    if (!root) {
        cause[strcspn(cause, "\n")] = '\0';
        error_set(error, ERROR_UNREADABLE, "%s is a cut or damaged summary (%s)", path, cause);
        return NULL;
    }
    struct summary *summary = summary_new(path);
    if (!take(summary, root, error))
        g_clear_pointer(&summary, summary_free);
    yajl_tree_free(root);
    return summary;
}

struct summary *read_summary(const char *path, GError **error) {
    gzFile file = gzopen(path, "rb");
    if (!file) {
        error_set(error, ERROR_UNREADABLE, "%s: %s", path, g_strerror(errno));
        return NULL;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    char block[BUFSIZ];
    for (int size; text->len >> 20 < MAX_SUMMARY_MIB && (size = gzread(file, block, BUFSIZ)) > 0;)
        g_string_append_len(text, block, size);
    gzclose(file);
    if (text->len >> 20 < MAX_SUMMARY_MIB)
        return read_summary_text(path, text->str, error);
    error_set(error, ERROR_TOO_LARGE, "%s is over %d MiB, the limit for a summary", path,
              MAX_SUMMARY_MIB);
    return NULL;
}
