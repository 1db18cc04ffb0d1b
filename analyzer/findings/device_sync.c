#include "findings/groups.h"
#include "findings/waits.h"

/* What a thread has issued since its last device-wide wait. */
struct thread_work {
    uint32_t stream_plus_one, last_call;
    bool has_several_streams;
};

static void describe(struct finding *finding, const struct inquiry *inquiry) {
    uint32_t call = finding->example.call;
    finding->headline =
        g_strdup_printf("%s waits for other streams' work", inquiry_call_name(inquiry, call));
    GString *detail = g_string_new("The thread had put work in only one stream since its last such "
                                   "wait, but this waits for them all.");
    append_worst_wait(detail, inquiry, finding);
    finding->detail = g_string_free(detail, FALSE);
    finding->fix =
        g_strdup_printf("Wait for that stream alone, with %s. The saving assumes that the code "
                        "after it needs no other "
                        "stream's results.",
                        inquiry_is_through(inquiry, call, "PyTorch") ? "stream.synchronize()"
                                                                     : "cudaStreamSynchronize");
}

/* After work in several streams a device-wide wait is a join, so a site must mostly follow one. */
static void find(struct inquiry *inquiry, const struct finding_type *type) {
    const struct model *model = inquiry->model;
    const struct graph *graph = inquiry->graph;
    SCOPED_GROUPS groups = groups_new(inquiry);
    g_autofree struct thread_work *threads = g_new0(struct thread_work, model->threads->len);
    for (uint32_t call = 0; call < model->calls.count; call++) {
        struct thread_work *work = &threads[model->calls.thread[call]];
        if (model->calls.first_op[call] != MODEL_NONE) {
            uint32_t stream = graph_call_stream(graph, call);
            work->has_several_streams |=
                work->stream_plus_one && work->stream_plus_one != stream + 1;
            work->stream_plus_one = stream + 1;
            work->last_call = call;
        }
        if (graph->calls.wait[call] != WAIT_DEVICE)
            continue;
        if (work->stream_plus_one && calls_may_share_context(model, work->last_call, call) &&
            inquiry_holds_up_work(inquiry, call)) {
            uint32_t awaited = graph->calls.awaited[call];
            uint32_t issuer = awaited == MODEL_NONE ? MODEL_NONE : model->ops.call[awaited];
            bool is_foreign = issuer != MODEL_NONE &&
                              graph_call_stream(graph, issuer) + 1 != work->stream_plus_one;
            struct group *group =
                groups_add(&groups, call, is_foreign ? graph_blocked_ns(graph, call) : 0,
                           is_foreign ? awaited : MODEL_NONE);
            group_edit(group, call, CHANGE_WAIT_OWN_STREAM, 0);
            group->tally += !work->has_several_streams;
        }
        *work = (struct thread_work){0};
    }
    for (guint i = 0; i < groups.all->len; i++) {
        struct group *group = groups_at(&groups, i);
        if (!group->cost_ns || 2 * group->tally < group->calls->len)
            continue;
        for (guint j = 0; j < group->calls->len; j++)
            inquiry->is_explained[group_call(group, j)] = true;
        describe(group_report(&groups, group, type), inquiry);
    }
}

const struct finding_type device_sync_finding = {
    .id = "device-sync",
    .title = "A device-wide wait where one stream would do",
    .severity = SEVERITY_WARNING,
    .meaning = "cudaDeviceSynchronize waits for every stream and every thread's work. Where the "
               "caller has used only one stream "
               "since its last such wait, it is probably held up by work that it does not need.",
    .remedy = "Use cudaStreamSynchronize on the caller's stream, or an event. Keep a device-wide "
              "wait where the code after it "
              "reads other streams' results.",
    .find = find,
};
