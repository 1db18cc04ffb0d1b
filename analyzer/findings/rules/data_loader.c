#include <math.h>

#include "analysis/busiest_stream.h"
#include "findings/shared/host/causes.h"

enum {
    MIN_BATCHES = 3,           /* fewer is reading a data set, and no loop's input */
    CHEAP_BATCH_NS = 10000000, /* handing over a batch of several tensors has taken as long */
    MAX_OTHER_CHILDREN = 2,    /* beside the workers, such as Python's resource tracker */
    MAX_WORKERS = 256,         /* a larger number divides by the little else that the loop does */
};

enum {
    HAS_LOADER = 1,
    HAS_WORKERS = 2,
    NEEDS_MORE_CORES = 4,
    IN_OTHER_THREAD = 8,
};

static const struct advice advice[] = {
    {ANY_CODE, NEEDS_MORE_CORES,
     "That is more than this process has processors, so also make a batch cheaper: decode and "
     "resize once, ahead of the run, or augment on the GPU."},
    {ANY_CODE, HAS_LOADER,
     "Set dataloader_num_workers in TrainingArguments to that, or make a batch cheaper.",
     "transformers/trainer.py"},
    {ANY_CODE, HAS_WORKERS, "Set num_workers to that, or make a batch cheaper."},
    {ANY_CODE, HAS_LOADER,
     "Set the loader's num_workers to that, with persistent_workers=True if epochs are short; or "
     "make a batch cheaper."},
    {ANY_CODE, IN_OTHER_THREAD, "Start that many, or make a batch cheaper."},
    {ANY_CODE, ALWAYS,
     "Prepare the next batches there while the GPU works on this one. If the data fits on the "
     "GPU, keep it there instead."},
};

/* Children that mostly rest are counted only if all do, as workers that wait for a disk would. */
static double count_workers(const struct facts *facts, double *child_count) {
    const struct model *model = facts->model;
    double time_ns = 0, cpu_ns = 0, present_ns = 0;
    ARRAY_EACH(const struct model_children, row, model->children) {
        if (row->start_ns < facts->host->loop.start_ns || row->end_ns > facts->host->loop.end_ns)
            continue;
        time_ns += (double)(row->end_ns - row->start_ns);
        present_ns += (double)(row->end_ns - row->start_ns) * row->count;
        cpu_ns += (double)row->cpu_ns;
    }
    if (time_ns <= 0)
        return 0;
    *child_count = round(present_ns / time_ns);
    return round((2 * cpu_ns >= time_ns ? MIN(present_ns, 1.25 * cpu_ns) : present_ns) / time_ns);
}

static void describe(struct finding *finding, const struct facts *facts,
                     const struct host_cause *cause) {
    bool has_loader = cause->purpose == PURPOSE_LOADER;
    bool waits = cause->waiter || cause_is_mostly(cause, cause->blocked_ns);
    double children = 0, workers = waits && !cause->waiter ? count_workers(facts, &children) : 0;
    double threads = cause->waiter ? round(units_share(cause->others_ns, cause->awaited_ns)) : 0;
    bool may_have_more = children > workers + MAX_OTHER_CHILDREN;
    if (has_loader)
        add_headline(finding, "the loop %s its %s", waits ? "waits for" : "spends its time in",
                     cause->name);
    else
        add_headline(finding, "the loop %s",
                     waits ? "waits for its input" : "prepares its input while the GPU waits");
    if (may_have_more)
        add_detail(finding, "About %.0f of the program's %.0f child processes were at work.",
                   workers, children);
    else if (workers > 0)
        add_detail(finding, "%.0f worker%s cannot keep up.", workers,
                   units_plural((uint64_t)workers));
    else if (threads > 1)
        add_detail(finding, "About %.0f threads were at work on it.", threads);
    else if (!waits && cause->sampled_ns)
        add_detail(finding, "Batches are made in the thread that launches the GPU's work.");
    add_host_time(finding, cause);
    /* Workers that start together deliver together, so the loop waits once for so many batches. */
    finding->sets_pace = workers > 0 && 2 * workers * (double)finding->count >= facts->steps->count;

    /* What makes batches now is busy all through the loop, or only for the cause's own time. */
    struct stretch loop = facts->host->loop;
    double loop_ns = (double)(MIN(loop.end_ns, facts->model->end_ns) - loop.start_ns);
    double makers = MAX(workers, threads);
    double making_ns = waits ? MAX(makers, 1) * loop_ns : (double)finding->cost_ns;
    double fed_loop_ns = MAX(loop_ns - (double)cause->path_ns,
                             (double)MAX(busiest_stream_ns(facts->model, loop), 1));
    double needed = MAX(ceil(making_ns / fed_loop_ns), makers + 1);
    uint32_t cpu_count = facts->model->sampling.cpu_count;
    if (!cause->sampled_ns || (waits && !workers && !cause->waiter)) {
        add_fix(finding, "Give the loader more workers, or make a batch cheaper.");
        return;
    }
    if (needed > MAX_WORKERS) {
        add_fix(finding, "No number of workers would keep up with so little GPU work. Make a batch "
                         "cheaper: prepare it once, ahead of the run, or on the GPU.");
        return;
    }
    add_fix(finding, "%s%.0f %s%s would keep up with the GPU. ", needed > 1 ? "About " : "", needed,
            has_loader ? "worker" : "thread", units_plural((uint64_t)needed));
    add_advice(finding, facts, advice,
               has_loader * HAS_LOADER | (workers > 0) * HAS_WORKERS |
                   (cpu_count && needed > cpu_count) * NEEDS_MORE_CORES |
                   !!cause->waiter * IN_OTHER_THREAD);
    if (may_have_more && needed <= children)
        add_fix(finding, " If it has that many already, more will not help.");
    if (has_loader && !waits && finding->cost_ns / finding->count < CHEAP_BATCH_NS) {
        add_fix(finding, " Measure it: each tensor comes from a worker through shared memory, "
                         "which can cost more than a batch this cheap does.");
        finding->confidence = ASSUMED;
    }
}

static void find(const struct facts *facts, struct findings *found) {
    report_host_causes(facts, found, HOST_INPUT, MIN_BATCHES, describe);
}

const struct finding_type data_loader_finding = {
    .id = "data-loader",
    .title = "The loop waits for its input",
    .severity = SEVERITY_WARNING,
    .confidence = MEASURED,
    .meaning =
        "The GPU ran out of work while the loop waited for a batch, or made one itself. Code "
        "counts as input if it runs inside a known loader, decodes images or sound, or "
        "mostly comes just before a large upload.",
    .remedy = "Prepare batches ahead, in as many workers or threads as the finding says, or make "
              "each batch cheaper.",
    .needs = MODEL_HAS_HOST_SAMPLES,
    .find = find,
};
