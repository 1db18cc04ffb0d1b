#include "findings/shared/host/causes.h"

#include "analysis/lookups.h"
#include "analysis/steps/loop.h"
#include "cuda/calls.h"
#include "findings/shared/waits.h"

/* A brief share far below the largest is what a stray sample gave to all the gaps of its pool. */
#define MAX_INSTANCE_RATIO 50
#define MIN_CODE_SHARE 0.05    /* less is found in any loop, if only where it was preempted */
#define MIN_STARVED_SHARE 0.25 /* less is the scheduler's usual noise */
#define MAX_WAITING_SHARE 0.2  /* of a cause's time; waits this short may be only their copies */
#define MIN_READINGS 5         /* fewer say more about chance than about the program */

static bool is_made_for(const struct facts *facts, uint32_t call, const struct host_cause *cause) {
    struct purpose purpose = purpose_of(facts->host->purposes, facts->model->calls.stack[call]);
    return purpose.kind == cause->purpose && g_strcmp0(purpose.name, cause->name) == 0 &&
           facts->model->calls.start_ns[call] > facts->host->loop.start_ns;
}

/* A checkpoint's copies and an autotuner's trials go when it does. */
static void remove_call(struct finding *finding, const struct facts *facts, struct findings *found,
                        uint32_t call) {
    findings_claim(found, call);
    if (facts->graph->calls.marks[call] & MARK_NESTED)
        return;
    int64_t work_ns = call_work_ns(facts->model, call);
    finding_edit(finding, call,
                 CHANGE_NO_WAIT | CHANGE_MERGED | CHANGE_NO_LOAD_BARRIER | CHANGE_SHORTER_OP,
                 work_ns);
    finding->cost_ns += (int64_t)facts->graph->calls.own_ns[call] + work_ns;
}

struct instances {
    uint64_t count; /* one is all that comes between two launches */
    int64_t total_ns, worst_ns;
    uint32_t worst_call;
};

static bool has_calls(const struct host_cause *cause) {
    return cause->purpose == PURPOSE_COMPILE || cause->purpose == PURPOSE_SAVE;
}

static bool launches_between(const struct facts *facts, const struct host_cause *cause,
                             uint32_t first, uint32_t past) {
    for (uint32_t call = first; call < past; call++)
        if (call_has(facts->model, call, TRAIT_LAUNCHES) &&
            !(has_calls(cause) && is_made_for(facts, call, cause)))
            return true;
    return false;
}

#define FOR_EACH_SHARE(share, facts, of_cause)                                                     \
    ARRAY_EACH(const struct host_share, share, (facts)->host->shares)                              \
        if (share->cause == (of_cause))

/* Threads that wait for one another each have the same time in their gaps, so only one counts. */
static uint32_t thread_with_most(const struct facts *facts, const struct host_cause *cause) {
    const uint32_t *threads = facts->model->calls.thread;
    g_autofree int64_t *path_ns = g_new0(int64_t, facts->model->threads->len);
    uint32_t most = MODEL_NONE;
    FOR_EACH_SHARE(share, facts, cause) {
        uint32_t thread = threads[share->call];
        path_ns[thread] += facts->path->call_is_on_path[share->call] ? share->time_ns : 1;
        most = most == MODEL_NONE || path_ns[thread] > path_ns[most] ? thread : most;
    }
    return most;
}

static struct instances count_instances(const struct facts *facts, const struct host_cause *cause) {
    const uint32_t *threads = facts->model->calls.thread;
    uint32_t thread = thread_with_most(facts, cause), previous = 0;
    struct instances instances = {.worst_ns = -1};
    FOR_EACH_SHARE(share, facts, cause) {
        if (threads[share->call] != thread && !facts->path->call_is_on_path[share->call])
            continue;
        instances.total_ns += threads[share->call] == thread ? share->time_ns : 0;
        if (share->time_ns > instances.worst_ns) {
            instances.worst_ns = share->time_ns;
            instances.worst_call = share->call;
        }
    }
    instances.total_ns = MAX(instances.total_ns, MIN(cause->path_ns, cause->shared_ns));
    int64_t least_ns = instances.worst_ns / MAX_INSTANCE_RATIO;
    if (facts->model->sampling.period_ns)
        least_ns = MIN(least_ns, facts->model->sampling.period_ns);
    FOR_EACH_SHARE(share, facts, cause) {
        if (share->time_ns < least_ns ||
            (threads[share->call] != thread && !facts->path->call_is_on_path[share->call]))
            continue;
        instances.count +=
            !instances.count || launches_between(facts, cause, previous, share->call);
        previous = share->call;
    }
    return instances;
}

bool host_cause_is_paid_once(const struct facts *facts, const struct host_cause *cause) {
    if (cause->phase != IN_LOOP)
        return cause->phase == BEFORE_LOOP;
    return cause->kind == HOST_IMPORT ||
           (cause->kind == HOST_COMPILE && !facts->model->health.begins_in_loop &&
            count_instances(facts, cause).count < MIN_RECOMPILATIONS);
}

/* A window's few readings add up with those of the others. */
static bool is_seen_too_rarely(const struct model *model, const struct host_cause *cause) {
    return cause->sampled_ns && !model_is_part(model) &&
           cause->sampled_ns < MIN_READINGS * model->sampling.period_ns;
}

/*
 * Edits the cause's time away, but for what untimed work may have run beside: in light mode, and
 * at the end of a trace that was cut. Returns how much that is.
 */
static int64_t edit_exposed_time(struct finding *finding, const struct facts *facts,
                                 const struct host_cause *cause) {
    const struct model *model = facts->model;
    bool is_all_timed = model->features & MODEL_HAS_GPU_TIMING && !model->gaps->len &&
                        !model->health.unrecorded_launches;
    bool may_be_running = false;
    int64_t doubtful_ns = 0;
    uint32_t call = 0;
    FOR_EACH_SHARE(share, facts, cause) {
        for (; !is_all_timed && call < share->call; call++)
            if (call_has(model, call, TRAIT_LAUNCHES) && call_took_effect(model, call))
                may_be_running = model->calls.first_op[call] == MODEL_NONE;
            else if (loop_call_waits(model, call))
                may_be_running = false;
        if (may_be_running)
            doubtful_ns += share->time_ns;
        else
            finding_edit(finding, share->call, CHANGE_SHORTER_GAP, share->time_ns);
    }
    return doubtful_ns;
}

static void doubt_for_untimed_work(struct finding *finding, const struct facts *facts) {
    finding_lacks_gpu_times(finding, finding->cost_ns);
    if (units_share(facts->path->part_ns[PATH_UNTIMED], finding->cost_ns) <= MAX_WAITING_SHARE)
        return;
    add_detail(finding,
               " The loop also waits for the GPU, which may have been busy all the while.");
    finding->may_not_apply = true;
}

void report_host_causes(const struct facts *facts, struct findings *found, enum host_kind kind,
                        uint64_t min_count, host_describer *describe) {
    POINTERS_EACH(const struct host_cause, cause, facts->host->causes) {
        if (cause->kind != kind || cause->phase != IN_LOOP || !cause->shared_ns ||
            g_str_equal(cause->name, CAUSE_NO_STACK) || is_seen_too_rarely(facts->model, cause) ||
            facts_share(facts, cause->shared_ns) <
                (kind == HOST_CODE ? MIN_CODE_SHARE : MENTION_SHARE))
            continue;
        struct instances instances = count_instances(facts, cause);
        /* Its other instances may lie outside a window. */
        bool is_excerpt = model_is_part(facts->model) || facts->model->health.begins_in_loop;
        if (instances.count < (is_excerpt ? 1 : min_count))
            continue;
        struct finding *finding =
            findings_add(found, instances.worst_call, instances.count, instances.total_ns);
        int64_t doubtful_ns = edit_exposed_time(finding, facts, cause);
        for (uint32_t call = 0; has_calls(cause) && call < facts->model->calls.count; call++)
            if (is_made_for(facts, call, cause))
                remove_call(finding, facts, found, call);
        finding->least_count = (int64_t)min_count;
        place_at_cause(finding, cause);
        describe(finding, facts, cause);
        if (doubtful_ns > cause->shared_ns / 2)
            doubt_for_untimed_work(finding, facts);
    }
}

void place_at_cause(struct finding *finding, const struct host_cause *cause) {
    finding->is_of_host = true;
    finding->confidence = cause->is_inferred ? INFERRED : MEASURED;
    finding->site = cause->site ?: cause->waiter ?: finding->site;
    finding->via = cause->via;
}

void add_host_time(struct finding *finding, const struct host_cause *cause) {
    add_detail(finding, "%sIt took %s", finding->detail ? " " : "",
               units_duration(finding->cost_ns).text);
    if (finding->count > 1)
        add_detail(finding, " in all, or %s each time",
                   units_duration(finding->cost_ns / (int64_t)finding->count).text);
    add_detail(finding, ".");
    if (cause->waiter && cause->waiter != finding->site)
        add_detail(finding, " That is in another thread, which the loop waits for at %s.",
                   cause->waiter->label);
    double starved_share = units_share(cause->starved_ns, cause->sampled_ns);
    if (starved_share >= MIN_STARVED_SHARE)
        add_detail(finding, " For %s of that time the thread had no processor to run on.",
                   units_percent(starved_share).text);
    if (!cause->sampled_ns)
        add_detail(finding,
                   " The host was not sampled, so this is judged from the calls around it.");
}
