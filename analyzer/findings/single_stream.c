#include "findings/groups.h"
#include "findings/pointers.h"
#include "model/units.h"

#define MOST_SHARE 0.5f
#define LEAST_KERNEL_NS 20000 /* shorter ones are no faster to launch than to run */
#define LEAST_RUN_COUNT 3

/* The latest kernel that was given a pointer. */
struct pointer_use {
    uint32_t run, call;
    uint8_t branch, position;
};

struct search {
    struct inquiry *inquiry;
    struct groups *apart, *alike; /* kernels that use different data, and the same */
    struct pointer_use *uses;
    uint32_t run_number;
};

/* A library's kernels are steps of one computation, whatever their arguments. */
static bool is_narrow(const struct inquiry *inquiry, uint32_t call) {
    const struct model *model = inquiry->model;
    uint32_t op = model->calls.first_op[call];
    if (model->calls.kind[call] != CALL_LAUNCH || model_op_ns(model, op) < LEAST_KERNEL_NS ||
        graph_demand(inquiry->graph, op)->share > MOST_SHARE ||
        graph_demand(inquiry->graph, op)->room > MOST_SHARE)
        return false;
    const struct site *site = inquiry_site(inquiry, call);
    return site && !site->library;
}

static string_id kernel_of(const struct model *model, uint32_t call) {
    return model_op_detail(model, model->calls.first_op[call])->name;
}

/*
 * The branch of an earlier kernel whose data this one uses, or -1. One kernel that gets a pointer
 * in the same place each time, beside others that change, is taken to read a shared table.
 */
static int branch_with_same_data(const struct search *search, uint32_t call) {
    const struct model *model = search->inquiry->model;
    int branch = -1;
    bool has_own_pointer = false;
    for (int i = 0; i < POINTER_COUNT && launch_pointer(model, call, i); i++) {
        const struct pointer_use *use = &search->uses[launch_pointer(model, call, i)];
        if (use->run != search->run_number)
            has_own_pointer = true;
        else if (use->position != i || kernel_of(model, use->call) != kernel_of(model, call))
            return use->branch;
        else
            branch = use->branch;
    }
    return has_own_pointer ? -1 : branch;
}

static void add_kernel(struct groups *groups, uint32_t call, int branch) {
    const struct inquiry *inquiry = groups->inquiry;
    uint32_t op = inquiry->model->calls.first_op[call];
    struct group *group =
        groups_add(groups, call, model_op_ns(inquiry->model, op), inquiry->graph->ops.held_by[op]);
    group_edit(group, call, CHANGE_OWN_STREAM, branch);
}

static void branch_run(struct search *search, GArray *run) {
    const struct model *model = search->inquiry->model;
    guint count = run->len >= LEAST_RUN_COUNT ? run->len : 0;
    g_autofree uint8_t *branches = g_new(uint8_t, count);
    guint branch_count = 0;
    bool is_one_kernel = true;
    search->run_number++;
    for (guint i = 0; i < count; i++) {
        uint32_t call = g_array_index(run, uint32_t, i);
        bool follows_other =
            i && kernel_of(model, call) != kernel_of(model, g_array_index(run, uint32_t, i - 1));
        is_one_kernel &= !follows_other;
        int branch = follows_other && !launch_pointer(model, call, 0)
                         ? branches[i - 1]
                         : branch_with_same_data(search, call);
        branches[i] = branch < 0 ? branch_count++ % REPLAY_BRANCHES : (guint)branch;
        for (int j = 0; j < POINTER_COUNT; j++)
            search->uses[launch_pointer(model, call, j)] =
                (struct pointer_use){search->run_number, call, branches[i], j};
    }
    bool is_alike = branch_count == 1 && is_one_kernel;
    for (guint i = 0; i < count && (branch_count > 1 || is_alike); i++)
        add_kernel(is_alike ? search->alike : search->apart, g_array_index(run, uint32_t, i),
                   is_alike ? (int)(i % REPLAY_BRANCHES) : branches[i]);
    g_array_set_size(run, 0);
}

/* Runs of narrow kernels that one thread put in one stream, with nothing else in between. */
static void search_thread(struct search *search, uint32_t thread) {
    const struct graph *graph = search->inquiry->graph;
    const struct model_calls *calls = &graph->model->calls;
    g_autoptr(GArray) run = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    uint32_t stream = MODEL_NONE;
    for (uint32_t call = graph->first_calls[thread]; call != MODEL_NONE;
         call = graph->calls.next[call]) {
        bool has_work = calls->first_op[call] != MODEL_NONE;
        bool waits =
            graph->calls.wait[call] != WAIT_NONE && graph->calls.wait[call] != WAIT_QUEUE_FULL;
        if (!has_work && !waits)
            continue;
        bool fits = has_work && is_narrow(search->inquiry, call);
        if (run->len && (!fits || graph_call_stream(graph, call) != stream))
            branch_run(search, run);
        stream = graph_call_stream(graph, call);
        if (fits)
            g_array_append_val(run, call);
    }
    branch_run(search, run);
}

static void describe(struct finding *finding, const struct inquiry *inquiry, bool is_alike) {
    uint32_t op = finding->example.op;
    g_autofree char *kernel = inquiry_describe_op(inquiry, op);
    struct units_text share = units_percent(graph_demand(inquiry->graph, op)->share);
    finding->headline = g_strdup_printf("%s small kernels run one at a time in one stream%s",
                                        units_count(finding->count).text,
                                        is_alike ? ", perhaps because they must" : "");
    finding->detail = g_strdup_printf(
        "Each launch of %s uses about %s of the GPU, and waits for the one before it. %s", kernel,
        share.text,
        is_alike ? "They get the same pointers, so each probably needs the last one's results."
        : launch_pointer(inquiry->model, finding->example.call, 0)
            ? "They get different pointers, so they look independent."
            : "The trace does not show which data they use.");
    finding->fix = g_strdup_printf("%s one launch with a grid that covers them all, or a stream "
                                   "for each. The saving assumes that "
                                   "no kernel needs another's results.",
                                   is_alike ? "Only if they are independent, use" : "Use");
    if (is_alike)
        finding->severity = SEVERITY_INFO;
}

/* A program that already runs streams side by side has chosen what goes in each. */
static bool overlaps_streams(const struct model *model) {
    int64_t busy_until_ns = INT64_MIN;
    for (uint32_t op = 0; op < model->ops.count; op++) {
        if (model->ops.kind[op] != OP_KERNEL)
            continue;
        if (model->ops.start_ns[op] + LEAST_KERNEL_NS < busy_until_ns)
            return true;
        busy_until_ns = MAX(busy_until_ns, model->ops.end_ns[op]);
    }
    return false;
}

static void find(struct inquiry *inquiry, const struct finding_type *type) {
    SCOPED_GROUPS apart = groups_new(inquiry);
    SCOPED_GROUPS alike = groups_new(inquiry);
    g_autofree struct pointer_use *uses = g_new0(struct pointer_use, POINTER_HASH_COUNT);
    struct search search = {inquiry, &apart, &alike, uses};
    for (uint32_t thread = 0; thread < inquiry->model->threads->len; thread++)
        search_thread(&search, thread);
    for (guint i = 0; i < apart.all->len; i++)
        describe(group_report(&apart, groups_at(&apart, i), type), inquiry, false);
    if (alike.all->len && !overlaps_streams(inquiry->model))
        for (guint i = 0; i < alike.all->len; i++)
            describe(group_report(&alike, groups_at(&alike, i), type), inquiry, true);
}

const struct finding_type single_stream_finding = {
    .id = "single-stream",
    .title = "Small kernels queue in one stream",
    .severity = SEVERITY_WARNING,
    .meaning = "A stream runs one kernel at a time, however little of the GPU that needs. The "
               "trace cannot see which memory a kernel "
               "touches, only which pointers it was given: kernels that share one are kept in "
               "order, and a run that shares all of "
               "them is only a note. Libraries' kernels are never counted.",
    .remedy = "If the kernels are independent, launch one larger grid that covers them all, or "
              "give each its own stream and wait for "
              "all the streams at the end. If each needs the last one's results, only a wider "
              "kernel helps.",
    .find = find,
};
