#include "findings/groups.h"

static void find(struct inquiry *inquiry, const struct finding_type *type) {
    const struct model *model = inquiry->model;
    SCOPED_GROUPS groups = groups_new(inquiry);
    g_autofree uint32_t *open_counts = g_new0(uint32_t, model->threads->len);
    for (uint32_t call = 0; call < model->calls.count; call++) {
        uint32_t *open_count = &open_counts[model->calls.thread[call]];
        enum call_kind kind = model->calls.kind[call];
        if (kind == CALL_CAPTURE_BEGIN && !model->calls.result[call])
            (*open_count)++;
        else if (kind == CALL_CAPTURE_END && *open_count)
            (*open_count)--;
        else if (*open_count && call_kind_issues_work(kind) && call_took_effect(model, call) &&
                 graph_call_stream(inquiry->graph, call) != MODEL_NONE)
            groups_add(&groups, call, 0, MODEL_NONE);
    }
    for (guint i = 0; i < groups.all->len; i++) {
        struct finding *finding = group_report(&groups, groups_at(&groups, i), type);
        const struct model_stream *stream =
            model_stream(model, graph_call_stream(inquiry->graph, finding->example.call));
        finding->cost_ns = MODEL_UNKNOWN_NS;
        finding->headline =
            g_strdup_printf("%s ran during graph capture, and is missing from the graph",
                            inquiry_work_name(inquiry, finding->example.call));
        finding->detail =
            g_strdup_printf("It went to %s, which was not being captured, so it ran once at that "
                            "moment and no replay repeats it.",
                            stream_is_legacy(stream) ? "the default stream" : "another stream");
        finding->fix = g_strdup("Issue it in the capturing stream, or have its stream join the "
                                "capture with cudaStreamWaitEvent. If it "
                                "is meant to run once, move it before the capture.");
    }
}

const struct finding_type capture_escape_finding = {
    .id = "capture-escape",
    .title = "Work escaped a graph capture",
    .severity = SEVERITY_WARNING,
    .meaning = "While a thread was capturing a graph, it issued work in a stream outside the "
               "capture. That work ran at once and "
               "without an error, and replays of the graph leave it out.",
    .remedy = "Pass the capturing stream to every launch and library inside the captured region.",
    .find = find,
};
