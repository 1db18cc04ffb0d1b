#include "analysis/busiest_stream.h"
#include "analysis/infer/idle.h"
#include "findings/shared/host/causes.h"

#define MIN_HOST_SHARE 0.4     /* of the run: enough to call the host its limit */
#define MAX_UNTIMED_SHARE 0.05 /* with more, unseen GPU work could explain the time */
#define MAX_GPU_SHARE 0.75     /* with more, a faster host would gain little */
#define MIN_BATCHES 5          /* fewer pauses do not look like loading data */
#define MIN_HOST_NS 1000000    /* less is not worth profiling */
#define SHORT_GAP_NS 100000    /* a framework's work for one operator is less than this */

struct gaps {
    int64_t total_ns, longest_ns;
    uint32_t count, longest_call;
};

/* `top`, unless NULL, is kept a copy of the largest. */
static void add_gap(struct gaps *gaps, uint32_t call, int64_t gap_ns, struct gaps *top) {
    gaps->total_ns += gap_ns;
    gaps->count++;
    if (gap_ns >= gaps->longest_ns) {
        gaps->longest_ns = gap_ns;
        gaps->longest_call = call;
    }
    if (top && gaps->total_ns > top->total_ns)
        *top = *gaps;
}

/* What a warm loop imports, or compiles for the first time, belongs to slow-start. */
static bool is_late_start(const struct facts *facts, const struct host_cause *cause) {
    return cause->phase == IN_LOOP && host_cause_is_paid_once(facts, cause);
}

static int64_t recurring_host_ns(const struct facts *facts) {
    int64_t host_ns = facts->path->part_ns[PATH_HOST];
    POINTERS_EACH(const struct host_cause, cause, facts->host->causes)
        if (is_late_start(facts, cause) && facts->steps->count)
            host_ns -= cause->path_ns;
    return host_ns;
}

/* A host that only just keeps up with the GPU is on the critical path all the same. */
static bool gpu_fills_run(const struct facts *facts) {
    const struct steps *steps = facts->steps;
    if (!steps->count)
        return false;
    struct stretch warm = steps_warm_span(steps);
    int64_t run_ns = critical_path_tells_set_up(facts->path) ? steps->total_ns : facts->working_ns;
    return units_share(busiest_stream_ns(facts->model, warm), run_ns) > MAX_GPU_SHARE;
}

static bool host_dominates(const struct facts *facts, int64_t host_ns) {
    const int64_t *part_ns = facts->path->part_ns;
    /* If the host ever waited for untimed work, that work may have run beside all its code. */
    bool is_timed = facts->model->features & MODEL_HAS_GPU_TIMING;
    if (facts_share(facts, part_ns[PATH_UNTIMED]) > MAX_UNTIMED_SHARE ||
        (!is_timed && part_ns[PATH_CALLS] > part_ns[PATH_HOST]))
        return false;
    return host_ns >= MIN_HOST_NS && facts_share(facts, host_ns) >= MIN_HOST_SHARE &&
           host_ns > part_ns[PATH_KERNELS] && host_ns > part_ns[PATH_NCCL] && facts->last_launch;
}

/* The host code on the critical path, in all and at the stack that has most. */
struct survey {
    struct gaps brief, top, top_brief;
};

static struct survey survey_gaps(const struct facts *facts) {
    const struct model *model = facts->model;
    g_autofree struct gaps *by_stack = g_new0(struct gaps, model->stacks->len + 1);
    g_autofree struct gaps *brief_by_stack = g_new0(struct gaps, model->stacks->len + 1);
    struct survey survey = {0};
    for (uint32_t call = 0; call < model->calls.count; call++) {
        if (!facts->path->call_is_on_path[call] ||
            model->calls.start_ns[call] <= facts->startup->end_ns ||
            model->calls.start_ns[call] > facts->startup->last_use_ns ||
            critical_path_sets_up(facts->path, facts->graph, call))
            continue;
        uint32_t index = model->calls.stack[call] + 1;
        int64_t gap_ns = (int64_t)facts->graph->calls.gap_ns[call];
        if (gap_ns < SHORT_GAP_NS) {
            add_gap(&survey.brief, call, gap_ns, NULL);
            /* Calls with no stack are not one place, so their brief gaps only count as spread. */
            if (!index)
                continue;
            add_gap(&brief_by_stack[index], call, gap_ns, &survey.top_brief);
        } else {
            gap_ns -= idle_within_ns(facts->left_out, graph_gap_start_ns(facts->graph, call),
                                     model->calls.start_ns[call]);
        }
        add_gap(&by_stack[index], call, MAX(gap_ns, 0), &survey.top);
    }
    return survey;
}

#define SPREAD 1
#define REPEATED 2
#define SLEEPS 4
#define SAMPLED 8
#define SETS_UP 16
static const struct advice advice[] = {
    {ANY_CODE, SETS_UP, "A library does this once in each process. Keep it out of timings."},
    {ANY_CODE, SPREAD,
     "Run fewer, larger operators: a larger batch, torch.compile or a CUDA graph."},
    {ANY_CODE, SLEEPS, "If that wait is not meant to set the pace, shorten it."},
    {ANY_CODE, SAMPLED, "Make that code faster, or launch GPU work before it."},
    {"JAX", ALWAYS,
     "If the loop passes NumPy arrays in, keep them on the GPU. Otherwise record it with host "
     "samples, without which some of JAX's waits for the GPU also look like host code."},
    {"PyTorch", REPEATED,
     "If it loads data, give the DataLoader more workers. Otherwise record it with host samples, "
     "which name the code."},
    {ANY_CODE, ALWAYS,
     "Record it with host samples, which name the code, or move that code to another thread."},
};

static char *describe_place(const struct facts *facts, const struct gaps *top) {
    const struct model_calls *calls = &facts->model->calls;
    if (!top->count)
        return g_strdup("It comes after the last CUDA call.");
    const char *name = facts_call_name(facts, top->longest_call);
    if (calls->stack[top->longest_call] == MODEL_NONE)
        return g_strdup_printf("The longest stretch, %s, ends with a %s at %s into the run. The "
                               "trace has no samples of it.",
                               units_duration(top->longest_ns).text, name,
                               units_duration(calls->start_ns[top->longest_call]).text);
    g_autofree char *opener =
        facts_describe_call(facts, graph_gap_opener(facts->graph, top->longest_call));
    return g_strdup_printf("The largest part, %s, comes before this %s and after %s. The trace "
                           "has no samples of it.",
                           units_duration(top->total_ns).text, name, opener);
}

static bool sets_library_up(const struct host_cause *cause) {
    return cause->kind == HOST_FRAMEWORK && cause->phase == BEFORE_LOOP;
}

/* Names the largest causes. False if the samples cover less than half of the host's time. */
static bool describe_samples(struct finding *finding, const struct facts *facts) {
    const struct host_cause *named[3];
    size_t count = 0;
    int64_t sampled_ns = 0, all_sampled_ns = 0;
    POINTERS_EACH(const struct host_cause, cause, facts->host->causes) {
        all_sampled_ns += cause->sampled_ns ? cause->path_ns : 0;
        /* Python's time outside its loop is set-up, and no part of this. */
        if (!cause->sampled_ns ||
            (cause->phase != IN_LOOP && critical_path_tells_set_up(facts->path)) ||
            (facts->steps->count && is_late_start(facts, cause)))
            continue;
        sampled_ns += cause->path_ns;
        if (count < G_N_ELEMENTS(named) && (!count || cause->path_ns > finding->cost_ns / 10))
            named[count++] = cause;
    }
    if (!count || all_sampled_ns < finding->cost_ns / 2)
        return false;
    for (size_t i = 0; i < count; i++) {
        enum host_kind kind = named[i]->kind;
        add_detail(finding, "%s%s is %s%s%s", i ? "; " : "By the samples, ",
                   units_duration(named[i]->path_ns).text, kind == HOST_WAIT ? "waiting for " : "",
                   named[i]->name,
                   sets_library_up(named[i]) ? " setting itself up"
                   : kind == HOST_FRAMEWORK  ? " at work on each operator"
                                             : "");
        if (named[i]->site && kind != HOST_FRAMEWORK)
            add_detail(finding, ", mostly at %s", named[i]->site->label);
    }
    add_detail(finding, ".%s",
               sampled_ns < finding->cost_ns / 2 ? " Much of the rest lies outside the warm loop."
                                                 : "");
    place_at_cause(finding, named[0]);
    enum host_kind kind = named[0]->kind;
    add_advice(finding, facts, advice,
               SAMPLED | sets_library_up(named[0]) * SETS_UP | (kind == HOST_FRAMEWORK) * SPREAD |
                   (kind == HOST_SLEEP || kind == HOST_WAIT) * SLEEPS);
    return true;
}

static void find(const struct facts *facts, struct findings *found) {
    int64_t host_ns = recurring_host_ns(facts);
    if (!host_dominates(facts, host_ns) || facts->pace_ns || gpu_fills_run(facts))
        return;
    struct survey survey = survey_gaps(facts);
    bool is_spread =
        survey.brief.total_ns > survey.top.total_ns && survey.brief.total_ns > host_ns / 3;
    const struct gaps *top = is_spread ? &survey.top_brief : &survey.top;
    uint32_t count = MAX(is_spread && !top->count ? survey.brief.count : top->count, 1);
    struct finding *finding =
        findings_add(found, top->count ? top->longest_call : MODEL_NONE, count, host_ns);
    finding->describes_run = true;
    add_headline(finding, "%s of the run after start-up is host code between CUDA calls",
                 units_percent(facts_share(facts, host_ns)).text);
    if (describe_samples(finding, facts))
        return;
    if (is_spread)
        add_detail(finding,
                   "It is spread thinly, about %s before each of %s calls, as a framework's work "
                   "for each operator is.",
                   units_duration(survey.brief.total_ns / survey.brief.count).text,
                   units_count(survey.brief.count).text);
    else
        finding->detail = describe_place(facts, top);
    add_advice(finding, facts, advice, is_spread * SPREAD | (count >= MIN_BATCHES) * REPEATED);
}

const struct finding_type host_bound_finding = {
    .id = "host-bound",
    .title = "The host is the limit",
    .severity = SEVERITY_INFO,
    .confidence = MEASURED,
    .meaning =
        "The program's own code between CUDA calls is the largest part of the critical path, so "
        "faster kernels would change little. Waiting for requests or in MPI calls is not counted. "
        "Nor is a host that only just keeps up: the GPU must rest for a quarter of the time.",
    .remedy = "Make the host code that it names faster. For a framework's cost per operator, "
              "use larger batches, a compiler or CUDA graphs.",
    .needs = MODEL_HAS_GPU_TIMING,
    .find = find,
};
