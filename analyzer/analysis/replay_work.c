/* Turns a call's GPU operations into tasks. */
#include "analysis/replay_state.h"

/* Measured latencies, for a constraint that did not bind in the recorded run. */
enum {
    AFTER_CALL_NS = 1500,
    AFTER_OP_NS = 1000,
    DEFAULT_QUEUE_COUNT = 8,
    /* Taking an operation's times holds its stream up by about this much. */
    TRACER_PER_KERNEL_NS = 250,
    TRACER_PER_TRANSFER_NS = 1200,
};

struct issued_op {
    uint32_t op;
    task_id task;
};

struct channel {
    uint32_t stream;
    task_id task;
};

uint32_t replay_queue_count(const struct model *model) {
    const char *text = g_hash_table_lookup(model->variables, "CUDA_DEVICE_MAX_CONNECTIONS");
    guint64 count = DEFAULT_QUEUE_COUNT;
    if (text)
        g_ascii_string_to_unsigned(text, 10, 1, REPLAY_BRANCHES, &count, NULL);
    return count;
}

/* Idle streams also share a queue, but would not if they had work at the same time. */
static bool has_too_few_queues(const struct graph *graph) {
    const struct model *model = graph->model;
    if (model->streams->len <= replay_queue_count(model))
        return false;
    g_autofree bool *is_used = g_new0(bool, model->streams->len);
    uint32_t used_count = 0;
    for (uint32_t op = 0; op < model->ops.count; op++) {
        used_count += !is_used[model->ops.stream[op]];
        is_used[model->ops.stream[op]] = true;
    }
    return used_count > replay_queue_count(model);
}

void replay_work_open(struct replay *replay) {
    replay->issued = g_array_new(FALSE, FALSE, sizeof(struct issued_op));
    if (has_too_few_queues(replay->graph))
        replay->channels = g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

void replay_work_close(struct replay *replay) {
    g_array_unref(replay->issued);
    g_clear_pointer(&replay->channels, g_hash_table_unref);
}

/* The latencies of one operation, after each kind of constraint. */
struct lags {
    enum hold hold;
    int64_t observed_ns, unexplained_ns, tracer_ns;
    bool is_merged;
};

/* What nothing explains stays whatever is fixed, so that no fix gets the credit for it. */
static inline int64_t lag_ns(const struct lags *lags, bool did_bind, int64_t usual_ns) {
    if (lags->is_merged)
        return lags->unexplained_ns;
    return MAX((did_bind ? lags->observed_ns : usual_ns + lags->unexplained_ns) - lags->tracer_ns,
               0);
}

static void wait_for_channel(struct replay *replay, uint32_t op, task_id task,
                             const struct lags *lags) {
    const struct model *model = replay->model;
    if (!replay->channels || !model->ops.channel[op] || model_op_detail(model, op)->graph)
        return;
    gpointer key =
        GSIZE_TO_POINTER((gsize)model_op_device(model, op) << 16 | model->ops.channel[op]);
    struct channel *channel = g_hash_table_lookup(replay->channels, key);
    if (!channel)
        g_hash_table_insert(replay->channels, key, channel = g_new0(struct channel, 1));
    if (channel->stream != model->ops.stream[op])
        schedule_after_release(replay->schedule, task, channel->task,
                               lag_ns(lags, lags->hold == HOLD_HARDWARE_QUEUE, 0));
    *channel = (struct channel){model->ops.stream[op], task};
}

static void wait_for_precedents(struct replay *replay, uint32_t op, task_id task,
                                const struct precedents *before, const struct lags *lags) {
    struct schedule *schedule = replay->schedule;
    uint8_t exceptions = replay->graph->ops.exceptions[op];
    int64_t in_stream_ns =
        lag_ns(lags, lags->hold == HOLD_STREAM || lags->hold == HOLD_EVENT, AFTER_OP_NS);
    schedule_after_end(schedule, task, before->tail, in_stream_ns);
    schedule_after_end(schedule, task, before->branch, in_stream_ns);
    if (!(exceptions & OP_IGNORES_LEGACY))
        schedule_after_end(schedule, task, before->fence,
                           lag_ns(lags, lags->hold == HOLD_LEGACY, AFTER_OP_NS));
    if (!(exceptions & OP_IGNORES_LOAD))
        schedule_after_end(schedule, task, before->barrier,
                           lag_ns(lags, lags->hold == HOLD_LAZY_LOAD, AFTER_OP_NS));
}

/* The task of the latest of this call's operations that had ended when `op` started, or 0. */
static task_id earlier_node(const struct replay *replay, uint32_t op) {
    const struct model_ops *ops = &replay->model->ops;
    uint32_t held_by = replay->graph->ops.held_by[op];
    bool is_inner = held_by != MODEL_NONE && ops->call[held_by] == ops->call[op];
    guint reach = is_inner ? replay->issued->len : MIN(replay->issued->len, REPLAY_BRANCHES);
    for (guint i = replay->issued->len; reach--;) {
        const struct issued_op *other = &g_array_index(replay->issued, struct issued_op, --i);
        if (is_inner ? other->op == held_by : ops->end_ns[other->op] <= ops->start_ns[op])
            return other->task;
    }
    return 0;
}

task_id replay_work_issue(struct replay *replay, uint32_t call, const struct call_changes *changes,
                          struct place place, int64_t issue_ns) {
    const struct graph *graph = replay->graph;
    const struct model_ops *ops = &replay->model->ops;
    struct precedents before = replay_streams_precedents(replay->streams, place);
    uint32_t first = replay->model->calls.first_op[call];
    bool has_many = ops->next_op[first] != MODEL_NONE;
    task_id last = has_many ? schedule_add(replay->schedule, &(struct task_plan){0}) : 0;
    int64_t to_cut_ns = changes->shorter_op_ns;

    for (uint32_t op = first; op != MODEL_NONE; op = ops->next_op[op]) {
        struct lags lags = {
            graph->ops.hold[op], graph->ops.latency_ns[op], graph_unexplained_ns(graph, op),
            ops->kind[op] == OP_KERNEL ? TRACER_PER_KERNEL_NS : TRACER_PER_TRANSFER_NS,
            changes->flags & CHANGE_MERGED};
        int64_t alone_ns = (int64_t)graph->ops.alone_ns[op], cut_ns = MIN(to_cut_ns, alone_ns);
        to_cut_ns -= cut_ns;
        task_id task = schedule_add(
            replay->schedule,
            &(struct task_plan){
                .earliest_ns = issue_ns + lag_ns(&lags, lags.hold == HOLD_LAUNCH, AFTER_CALL_NS),
                .duration_ns = alone_ns - cut_ns,
                .demand = graph_demand(graph, op),
                .device = model_op_device(replay->model, op),
                .subject = op,
                .kind = replay->prediction ? TASK_OP : TASK_UNREPORTED,
                .ignores_room = graph->ops.exceptions[op] & OP_IGNORES_ROOM ||
                                changes->flags & CHANGE_SKIP_COPY_QUEUE,
            });
        task_id node = has_many ? earlier_node(replay, op) : 0;
        if (node)
            schedule_after_end(replay->schedule, task, node, lag_ns(&lags, true, 0));
        else
            wait_for_precedents(replay, op, task, &before, &lags);
        if (!(changes->flags & (CHANGE_OWN_QUEUE | CHANGE_OWN_STREAM | CHANGE_LEAVE_LEGACY)))
            wait_for_channel(replay, op, task, &lags);
        if (has_many) {
            schedule_after_end(replay->schedule, last, task, 0);
            g_array_append_vals(replay->issued, &(struct issued_op){op, task}, 1);
            schedule_submit(replay->schedule, task);
        } else {
            last = task;
        }
    }
    if (has_many)
        g_array_set_size(replay->issued, 0);
    schedule_submit(replay->schedule, last);
    replay_streams_append(replay->streams, place, last);
    replay_streams_enqueue(replay->streams, place.stream, last);
    return last;
}
