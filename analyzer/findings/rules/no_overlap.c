#include "findings/shared/waits.h"

#define MIN_COPY_NS 20000      /* a shorter one gains less than its event costs */
#define MIN_COPIES 3           /* fewer are set-up, and no pipeline */
#define MIN_LINK_SHARE 0.02    /* of the run: less cannot make a warning */
#define MAX_HOST_SHARE 0.25    /* of a copy's time: a host that does more may be using the data */
#define TWO_WAY_SLOWDOWN 0.125 /* of copies while the link is busy both ways, on an H200 */

/* The streams that the fix splits one into. */
enum lane {
    LANE_KERNELS,
    LANE_UPLOADS,
    LANE_DOWNLOADS,
};

struct stream_copies {
    int64_t alone_ns[ENGINE_COUNT], total_ns;
    uint32_t alone_count;
    uint32_t first_calls[ENGINE_COUNT]; /* where there is time alone */
    bool has_kernels;
    struct group *group;
};

static enum engine engine_of(const struct graph *graph, uint32_t op) {
    return graph_demand(graph, op)->engine;
}

/* A copy of pageable memory overlaps nothing until it is pinned, which is another finding. */
static bool is_pinned_copy(const struct graph *graph, uint32_t op) {
    const struct model *model = graph->model;
    const struct op_detail *detail = model_op_detail(model, op);
    uint32_t call = model->ops.call[op];
    return model->ops.kind[op] == OP_COPY && call != MODEL_NONE &&
           model->calls.kind[call] == CALL_COPY && engine_of(graph, op) != ENGINE_NONE &&
           (detail->source == MEMORY_PINNED || detail->destination == MEMORY_PINNED);
}

/* A copy is alone if, halfway through it, no other engine of its device was at work. */
static void survey(const struct graph *graph, struct stream_copies *streams) {
    const struct model *model = graph->model;
    const struct model_ops *ops = &model->ops;
    g_autofree int64_t(*ends_ns)[ENGINE_COUNT + 1] =
        g_malloc0_n(model->devices->len, sizeof *ends_ns);
    for (uint32_t op = 0, seen_count = 0; op < ops->count; op++) {
        struct stream_copies *stream = &streams[ops->stream[op]];
        stream->has_kernels |= ops->kind[op] == OP_KERNEL;
        int64_t copy_ns = model_op_ns(model, op), middle_ns = ops->start_ns[op] + copy_ns / 2;
        if (ops->kind[op] != OP_COPY || copy_ns < MIN_COPY_NS || !is_pinned_copy(graph, op))
            continue;
        for (; seen_count < ops->count && ops->start_ns[seen_count] <= middle_ns; seen_count++) {
            int64_t *end_ns =
                &ends_ns[model_op_device(model, seen_count)][engine_of(graph, seen_count)];
            *end_ns = MAX(*end_ns, ops->end_ns[seen_count]);
        }
        enum engine engine = engine_of(graph, op);
        bool is_alone = true;
        for (enum engine other = 0; other < ENGINE_COUNT; other++)
            is_alone &= other == engine || ends_ns[model_op_device(model, op)][other] <=
                                               ops->start_ns[op] + copy_ns / 8;
        stream->total_ns += copy_ns;
        if (!is_alone)
            continue;
        if (!stream->alone_ns[engine])
            stream->first_calls[engine] = ops->call[op];
        stream->alone_ns[engine] += copy_ns;
        stream->alone_count++;
    }
}

static int64_t alone_ns(const struct stream_copies *stream) {
    return stream->alone_ns[ENGINE_UPLOAD] + stream->alone_ns[ENGINE_DOWNLOAD];
}

/* A stream whose copies mostly overlap something is part of a pipeline already. */
static bool takes_turns(const struct stream_copies *stream) {
    return stream->alone_count >= MIN_COPIES && alone_ns(stream) > stream->total_ns / 4 * 3 &&
           (stream->has_kernels ||
            (stream->alone_ns[ENGINE_UPLOAD] && stream->alone_ns[ENGINE_DOWNLOAD]));
}

static bool has_one_engine(const struct graph *graph, uint32_t op) {
    return model_device(graph->model, model_op_device(graph->model, op))->copy_engines == 1;
}

static enum lane lane_of(const struct graph *graph, uint32_t op) {
    if (!is_pinned_copy(graph, op))
        return LANE_KERNELS;

    return engine_of(graph, op) == ENGINE_UPLOAD || has_one_engine(graph, op) ? LANE_UPLOADS
                                                                              : LANE_DOWNLOADS;
}

/* Whether the thread goes straight on from this wait to issue more. */
static bool goes_straight_on(const struct facts *facts, uint32_t wait, int64_t copy_ns) {
    uint32_t next = facts->graph->calls.next[wait];
    return next != MODEL_NONE && facts->model->calls.first_op[next] != MODEL_NONE &&
           facts->graph->calls.gap_ns[next] < MAX_HOST_SHARE * (double)copy_ns;
}

static bool has_host_address(const struct model *model, uint32_t op, uint64_t *address) {
    FOR_EACH_ACCESS(access, model, model_op_accesses(model, op))
        if (buffer_is_shared_with_host(model_buffer(model, access->buffer))) {
            *address = model_access_address(model, access);
            return true;
        }
    return false;
}

/*
 * A blocking copy can become an async one if it walks through the host's array. One that has the
 * same host buffer each time is a hand-over to host code, which needs the wait.
 */
static void unblock(struct group *group, uint32_t call, GHashTable *last_addresses) {
    const struct facts *facts = group->facts;
    const struct model *model = facts->model;
    uint32_t op = model->calls.first_op[call], sync = sync_of_copy(facts, call);
    uint32_t wait = sync == MODEL_NONE ? call : sync;
    uint64_t address;
    if (!call_asks_to_wait(facts->graph, wait) || !has_host_address(model, op, &address))
        return;
    gsize last_address = table_get(last_addresses, model->calls.stack[call]);
    table_set(last_addresses, model->calls.stack[call], address);
    if (!last_address || last_address == address ||
        !goes_straight_on(facts, wait, model_op_ns(model, op)))
        return;
    group_edit(group, call, CHANGE_NO_WAIT, 0);
    group_edit(group, wait, CHANGE_NO_WAIT, 0);
    group->tally++;
}

static void share_link(const struct stream_copies *stream, uint32_t call) {
    const struct graph *graph = stream->group->facts->graph;
    uint32_t op = graph->model->calls.first_op[call];
    int64_t both_ways_ns = MIN(stream->alone_ns[ENGINE_UPLOAD], stream->alone_ns[ENGINE_DOWNLOAD]);
    double share = units_share(both_ways_ns, stream->alone_ns[engine_of(graph, op)]);
    if (both_ways_ns && !has_one_engine(graph, op))
        group_edit(stream->group, call, CHANGE_SHORTER_OP,
                   -(int64_t)(TWO_WAY_SLOWDOWN * share * (double)model_op_ns(graph->model, op)));
}

static void split_streams(struct groups *groups, struct stream_copies *streams) {
    const struct graph *graph = groups->facts->graph;
    const struct model *model = graph->model;
    g_autoptr(GHashTable) last_addresses = g_hash_table_new(NULL, NULL); /* by stack */
    for (uint32_t call = 0; call < model->calls.count; call++) {
        uint32_t op = model->calls.first_op[call];
        struct stream_copies *stream =
            op == MODEL_NONE ? NULL : &streams[graph_call_stream(graph, call)];
        if (!stream || !takes_turns(stream))
            continue;
        enum lane lane = lane_of(graph, op);
        enum engine busier =
            stream->alone_ns[ENGINE_UPLOAD] >= stream->alone_ns[ENGINE_DOWNLOAD] / 4 * 3
                ? ENGINE_UPLOAD
                : ENGINE_DOWNLOAD;
        if (lane != LANE_KERNELS) {
            stream->group = groups_add_at(groups, stream->first_calls[busier], call,
                                          model_op_ns(model, op), MODEL_NONE);
            unblock(stream->group, call, last_addresses);
            share_link(stream, call);
        }
        if (stream->group)
            group_edit(stream->group, call, CHANGE_OWN_STREAM, lane);
    }
}

#define BLOCKING 1
static const struct advice advice[] = {
    {"PyTorch", ALWAYS,
     "Copy with non_blocking=True in a torch.cuda.Stream of its own, one step ahead, with "
     "wait_stream() and record_stream()."},
    {ANY_CODE, BLOCKING,
     "Use cudaMemcpyAsync, with a stream for each direction beside the kernels' stream, and wait "
     "before the host uses the data."},
    {ANY_CODE, ALWAYS, "Give each direction's copies a stream of their own."},
};

static void describe(struct finding *finding, const struct group *group,
                     const struct stream_copies *stream) {
    const struct facts *facts = group->facts;
    bool uploads = stream->alone_ns[ENGINE_UPLOAD], downloads = stream->alone_ns[ENGINE_DOWNLOAD];
    add_headline(finding, "%s take turns in one stream",
                 !stream->has_kernels   ? "uploads and downloads"
                 : uploads && downloads ? "uploads, kernels and downloads"
                 : uploads              ? "uploads and kernels"
                                        : "kernels and downloads");
    add_detail(
        finding,
        "The copies take %s in all, and the rest of the GPU is idle meanwhile, although they "
        "have engines of their own.",
        units_duration(finding->cost_ns).text);
    add_advice(finding, facts, advice, group->tally ? BLOCKING : ALWAYS);
    finding->stalls_steps = false;
    finding->assumption = "a copy and the kernels beside it use different data";
    finding->may_add_buffers = true;
}

static void find(const struct facts *facts, struct findings *found) {
    const struct model *model = facts->model;
    if (!(model->features & MODEL_HAS_ACCESSES))
        return;
    g_autofree struct stream_copies *streams = g_new0(struct stream_copies, model->streams->len);
    survey(facts->graph, streams);
    int64_t at_stake_ns = 0;
    for (uint32_t i = 0; i < model->streams->len; i++)
        at_stake_ns += takes_turns(&streams[i]) ? alone_ns(&streams[i]) : 0;
    if (facts_share(facts, at_stake_ns) < MIN_LINK_SHARE)
        return;
    SCOPED_GROUPS groups = groups_new(facts);
    split_streams(&groups, streams);
    FOR_EACH_GROUP(group, groups)
        describe(group_report(found, group), group,
                 &streams[graph_call_stream(facts->graph, group->worst.call)]);
}

const struct finding_type no_overlap_finding = {
    .id = "no-overlap",
    .title = "Copies and kernels on different data take turns",
    .severity = SEVERITY_WARNING,
    .confidence = INFERRED,
    .meaning = "A GPU can upload, compute and download at once, but a stream does one thing at a "
               "time. Copies of pinned memory queue with kernels, or with copies the other way, "
               "whose data they do not share. Where every round uses the same device buffer, the "
               "fix adds more if the trace shows that this is safe. If not, or if the "
               "trace cannot tell what a kernel touches, it is a note.",
    .remedy = "Give uploads and downloads a stream each, and tie each piece's copies to its kernel "
              "with events. Or deal whole pieces out to a few streams in turn. A buffer that every "
              "round refills must first be doubled.",
    .needs = MODEL_HAS_ACCESSES | MODEL_HAS_GPU_TIMING,
    .find = find,
};
