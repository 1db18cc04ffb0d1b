#include "analysis/idle.h"
#include "findings/inquiry.h"
#include "model/units.h"

#define LEAST_SHARE 0.4
#define MOST_UNTIMED_SHARE 0.05
#define LEAST_HOST_NS 1000000
#define SHORT_GAP_NS 100000 /* a framework's work for one operator is less than this */

struct gaps {
    int64_t total_ns, longest_ns;
    uint32_t count, longest_call;
};

static void add_gap(struct gaps *gaps, uint32_t call, int64_t gap_ns) {
    gaps->total_ns += gap_ns;
    gaps->count++;
    if (gap_ns >= gaps->longest_ns) {
        gaps->longest_ns = gap_ns;
        gaps->longest_call = call;
    }
}

static bool host_dominates(const struct inquiry *inquiry) {
    const int64_t *part_ns = inquiry->diagnosis->path.part_ns;
    /* Untimed work may have run all through the host's code, if anything ever had to wait for it.
     */
    bool is_timed = inquiry->model->features & MODEL_HAS_GPU_TIMING;
    if (inquiry_share(inquiry, part_ns[PATH_UNTIMED]) > MOST_UNTIMED_SHARE ||
        (!is_timed && part_ns[PATH_CALLS] > part_ns[PATH_HOST]))
        return false;
    return part_ns[PATH_HOST] >= LEAST_HOST_NS &&
           inquiry_share(inquiry, part_ns[PATH_HOST]) >= LEAST_SHARE &&
           part_ns[PATH_HOST] > part_ns[PATH_KERNELS] && part_ns[PATH_HOST] > part_ns[PATH_NCCL] &&
           inquiry->last_launch;
}

static void find(struct inquiry *inquiry, const struct finding_type *type) {
    const struct model *model = inquiry->model;
    const struct diagnosis *diagnosis = inquiry->diagnosis;
    if (!host_dominates(inquiry))
        return;
    g_autofree struct gaps *by_stack = g_new0(struct gaps, model->stacks->len + 1);
    struct gaps brief = {0}, *top = by_stack;
    for (uint32_t call = 0; call < model->calls.count; call++) {
        if (!diagnosis->path.call_is_on_path[call] ||
            model->calls.start_ns[call] <= diagnosis->startup->end_ns ||
            model->calls.start_ns[call] > diagnosis->startup->last_use_ns)
            continue;
        int64_t gap_ns = (int64_t)inquiry->graph->calls.gap_ns[call];
        bool is_brief = gap_ns < SHORT_GAP_NS;
        if (!is_brief)
            gap_ns -= idle_within_ns(diagnosis->idle, graph_gap_start_ns(inquiry->graph, call),
                                     model->calls.start_ns[call]);
        else
            add_gap(&brief, call, gap_ns);
        /* Calls with no stack are not one place, so their brief gaps only count as spread. */
        if (is_brief && model->calls.stack[call] == MODEL_NONE)
            continue;
        struct gaps *gaps = &by_stack[model->calls.stack[call] + 1];
        add_gap(gaps, call, MAX(gap_ns, 0));
        top = gaps->total_ns > top->total_ns ? gaps : top;
    }
    int64_t host_ns = diagnosis->path.part_ns[PATH_HOST];
    bool is_spread = brief.count && brief.total_ns > top->total_ns && brief.total_ns > host_ns / 3;
    struct finding *finding =
        inquiry_report(inquiry, type, top->count ? top->longest_call : MODEL_NONE);
    finding->count = MAX(is_spread ? brief.count : top->count, 1);
    finding->cost_ns = host_ns;
    finding->headline =
        g_strdup_printf("%s of the run after start-up is host code between CUDA calls",
                        units_percent(inquiry_share(inquiry, host_ns)).text);
    g_autofree char *opener =
        top->count
            ? inquiry_describe_call(inquiry, graph_gap_opener(inquiry->graph, top->longest_call))
            : NULL;
    if (is_spread)
        finding->detail = g_strdup_printf("It is spread thinly, about %s before each call, as a "
                                          "framework's work for each operator is.",
                                          units_duration(brief.total_ns / finding->count).text);
    else if (top->count && top == by_stack)
        finding->detail = g_strdup_printf(
            "The longest stretch, %s, ends with a %s at %s into the run. The trace cannot see what "
            "the code does.",
            units_duration(top->longest_ns).text, inquiry_call_name(inquiry, top->longest_call),
            units_duration(model->calls.start_ns[top->longest_call]).text);
    else if (top->count)
        finding->detail = g_strdup_printf(
            "The largest part, %s, comes before this %s and after %s. The trace cannot "
            "see what the code does.",
            units_duration(top->total_ns).text, inquiry_call_name(inquiry, top->longest_call),
            opener);
    else
        finding->detail = g_strdup("It comes after the last CUDA call.");
    finding->fix = g_strdup(
        is_spread ? "Run fewer, larger operators: a larger batch, torch.compile or a CUDA graph."
        : inquiry_is_through(inquiry, finding->example.call, "PyTorch")
            ? "If it loads data, give the DataLoader more workers. Otherwise profile it with a "
              "CPU profiler, such as py-spy."
            : "Profile that code with a CPU profiler, such as perf or py-spy, or move it to "
              "another thread.");
}

const struct finding_type host_bound_finding = {
    .id = "host-bound",
    .title = "The host is the limit",
    .severity = SEVERITY_INFO,
    .meaning = "The program's own code between CUDA calls is the largest part of the critical "
               "path, so faster kernels would change "
               "little. Waiting for requests or in MPI calls is not counted.",
    .remedy = "Profile the host code before the line named. For a framework's cost per operator, "
              "use larger batches, a compiler or CUDA graphs.",
    .needs = MODEL_HAS_GPU_TIMING,
    .find = find,
};
