#include "findings/groups.h"
#include "findings/shared/host/causes.h"

#define MIN_SET_UP_SHARE 0.25       /* of the run after start-up: enough to distort a timing */
#define MIN_HOST_START_NS 100000000 /* less is not felt */
#define MIN_NAMED_SHARE 0.05        /* of its stage */
#define MAX_NAMED 3                 /* as many as fit a sentence */

/* The host's time before the loop falls into these. The last takes every other kind. */
static const struct stage {
    enum host_kind kind;
    const char *subject, *fix;
} stages[] = {
    {HOST_IMPORT, "imports take",
     "Import what is rarely needed where it is used. Keep the environment on a local disk, with "
     "its .pyc files."},
    {HOST_COMPILE, "compiling and planning take",
     "Keep the compiler's cache between runs: TORCHINDUCTOR_CACHE_DIR, TRITON_CACHE_DIR, "
     "JAX_COMPILATION_CACHE_DIR or CUPY_CACHE_DIR on a disk that lasts. The plans of cuDNN and "
     "cuFFT are made anew in each process."},
    {HOST_WEIGHTS, "reading weights takes",
     "Read them from a local disk, as safetensors or with torch.load(mmap=True), and straight to "
     "the GPU."},
    {HOST_KIND_COUNT, "initialization takes",
     "Save what comes out the same in every run, build large arrays and models on the GPU, or "
     "leave what the first step does not need to another thread."},
};

#define PINNED 1
static const struct advice advice[] = {
    {ANY_CODE, PINNED,
     "Pinning takes time for every page. Pin only what is copied, or pass the data through a "
     "smaller pinned buffer, or pin on another thread while the program reads its input. Keep it "
     "out of timings."},
    {ANY_CODE, ALWAYS,
     "Allocate only what the run needs, or do more work in each process. Keep it out of timings."},
};

static void describe(struct finding *finding, const struct facts *facts,
                     const struct group *group) {
    const struct model *model = facts->model;
    uint32_t call = finding->example.call;
    uint64_t bytes = 0;
    for (guint i = 0; i < group->calls->len; i++)
        bytes += model_call_args(model, group_call(group, i))->bytes;
    add_headline(finding, "%s took %s to set up %s", facts_call_name(facts, call),
                 units_duration(finding->cost_ns).text, bytes ? units_bytes(bytes).text : "memory");
    add_detail(finding,
               "The GPU was idle meanwhile. It happens once, so it counts as start-up; the run "
               "after start-up took %s.",
               units_duration(facts->working_ns).text);
    enum memory_kind kind = model_call_args(model, call)->destination;
    add_advice(finding, facts, advice,
               (kind == MEMORY_PINNED || kind == MEMORY_REGISTERED) * PINNED);
    finding->stalls_steps = false;
    finding->least_share = MIN_SET_UP_SHARE;
}

static bool is_in_stage(const struct host_cause *cause, const struct stage *wanted) {
    const struct stage *stage = stages;
    while (stage->kind != cause->kind && stage->kind != HOST_KIND_COUNT)
        stage++;
    return stage == wanted && cause->kind != HOST_SLEEP && cause->kind != HOST_WAIT &&
           cause->path_ns;
}

static void find_stage(const struct facts *facts, struct findings *found,
                       const struct stage *stage) {
    g_autoptr(GPtrArray) causes = g_ptr_array_new();
    int64_t total_ns = 0;
    POINTERS_EACH(const struct host_cause, cause, facts->host->causes) {
        if (is_in_stage(cause, stage) && host_cause_is_paid_once(facts, cause)) {
            g_ptr_array_add(causes, (gpointer)cause);
            total_ns += cause->path_ns;
        }
    }
    if (total_ns < MIN_HOST_START_NS || facts_share(facts, total_ns) < MIN_SET_UP_SHARE)
        return;
    struct finding *finding = findings_add(found, MODEL_NONE, 1, total_ns);
    finding->least_share = MIN_SET_UP_SHARE;
    place_at_cause(finding, causes->pdata[0]);
    add_headline(finding, "%s %s before the loop is warm", stage->subject,
                 units_duration(total_ns).text);
    for (guint i = 0; i < MIN(causes->len, MAX_NAMED); i++) {
        const struct host_cause *cause = causes->pdata[i];
        if (i && units_share(cause->path_ns, total_ns) < MIN_NAMED_SHARE)
            break;
        add_detail(finding, "%s%s %s%s%s", i ? "; " : "The largest: ", cause->name,
                   units_duration(cause->path_ns).text, cause->site ? " at " : "",
                   cause->site ? cause->site->label : "");
    }
    add_detail(finding, ". The run after start-up took %s.",
               units_duration(facts->working_ns).text);
    add_fix(finding, "%s", stage->fix);
}

static void find(const struct facts *facts, struct findings *found) {
    for (size_t i = 0; i < G_N_ELEMENTS(stages); i++)
        find_stage(facts, found, &stages[i]);
    SCOPED_GROUPS groups = groups_new(facts);
    ARRAY_EACH(const struct startup_cost, cost, facts->startup->costs)
        if (cost->part == STARTUP_MEMORY)
            groups_add(&groups, cost->call, cost->cost_ns, MODEL_NONE);
    FOR_EACH_GROUP(group, groups)
        if ((double)group->cost_ns >= MIN_SET_UP_SHARE * (double)facts->working_ns)
            describe(group_report(found, group), facts, group);
}

const struct finding_type slow_start_finding = {
    .id = "slow-start",
    .title = "Setting up takes long beside the work",
    .severity = SEVERITY_INFO,
    .confidence = MEASURED,
    .meaning =
        "Before the loop is warm, the run waits for imports, the first compilations, reading "
        "weights and the program's own initialization. Each gets this note if it is a quarter of "
        "the run after start-up, or more. So does a line that pins or allocates much memory once, "
        "for 10 ms or more while the GPU is idle. The time before CUDA is first used is seen only "
        "with GPUTRACE_SAMPLE=start.",
    .remedy = "Cache what is the same in every run, and put off or overlap the rest. Pin and "
              "allocate only what the run needs. Keep it all out of timings.",
    .needs = MODEL_HAS_CALLS,
    .find = find,
};
