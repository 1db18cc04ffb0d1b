/*
 * Locks and joins are not in the trace. Samples show whether a thread slept in a gap, and until
 * when. Where they do not tell, a thread that resumes after a gap in which another worked, just as
 * that one goes quiet, is taken to have waited for it. Either must be usual for the call site.
 */
#include "analysis/host/purposes.h"
#include "analysis/infer/infer.h"
#include "analysis/lookups.h"
#include "base/heap.h"
#include "base/order.h"

enum {
    MAX_QUIET_LAG_NS = 5000000,   /* from one thread's last call to the next's first */
    MAX_CONSUMER_LAG_NS = 500000, /* for waking up and taking a result from a busy producer */
    MAX_SIGNAL_LAG_NS = 2000000,  /* from a call to the last reading of the sleep that it ends */
    CHANCE_FACTOR = 4,            /* the producer's results are this many lags apart */
    MAX_CALLS_TOGETHER = 4,       /* a wait and the bookkeeping that ends with it */
};

struct candidate {
    struct handoff handoff;
    bool needs_vote;
};

struct votes {
    uint32_t in_favour, against;
    int32_t sampled; /* the sleeps that ended with another thread's call, less the others */
};

struct inference {
    struct graph *graph;
    const struct model_calls *calls;
    GArray *candidates;
    struct votes *votes; /* by stack plus one */
    struct heap running;
    uint32_t last_ended;
    uint32_t last_sleeper;     /* the last call after which its thread slept for the GPU */
    struct purposes *purposes; /* these two are NULL without samples */
    GArray *ended;             /* the calls so far, in order of end */
    GArray *last_calls;        /* of the threads that have made theirs, in order of end */
    uint64_t ended_count;
    uint64_t *ended_count_then; /* by thread: when its own last call ended */
};

static void propose(struct inference *inference, uint32_t call, uint32_t after, bool needs_vote) {
    g_array_append_vals(inference->candidates, &(struct candidate){{call, after}, needs_vote}, 1);
}

static uint32_t next_outer(const struct graph *graph, uint32_t call) {
    do
        call = graph->calls.next[call];
    while (call != MODEL_NONE && graph->calls.marks[call] & MARK_NESTED);
    return call;
}

static void end_call(struct inference *inference, uint32_t call) {
    inference->last_ended = call;
    if (inference->ended)
        g_array_append_val(inference->ended, call);
    inference->ended_count_then[inference->calls->thread[call]] = ++inference->ended_count;
    uint32_t next = next_outer(inference->graph, call);
    if (next == MODEL_NONE)
        g_array_append_val(inference->last_calls, call);
    else if (graph_sleep_ns(inference->graph, next))
        inference->last_sleeper = call;
}

/* Every thread that made its last call in the gap. Each is joined once. */
static bool propose_joins(struct inference *inference, uint32_t call, int64_t gap_start_ns) {
    GArray *last_calls = inference->last_calls;
    guint length_before = last_calls->len;
    while (last_calls->len) {
        uint32_t last = g_array_index(last_calls, uint32_t, last_calls->len - 1);
        if (inference->calls->end_ns[last] <= gap_start_ns)
            break;
        propose(inference, call, last, false);
        g_array_set_size(last_calls, last_calls->len - 1);
    }
    return last_calls->len < length_before;
}

/* How long its thread had ended no call, before the few that ended together with this one. */
static int64_t spacing_before_ns(const struct graph *graph, uint32_t call) {
    const int64_t *end_ns = graph->model->calls.end_ns;
    uint32_t before = call;
    for (int i = 0;
         i < MAX_CALLS_TOGETHER && (before = graph->calls.previous[before]) != MODEL_NONE; i++)
        if (end_ns[call] - end_ns[before] >= MIN_WAITING_GAP_NS)
            return end_ns[call] - end_ns[before];
    return 0;
}

/* A device-wide wait ends with other threads' own waits, for the same work and not for them. */
static bool woke_together(const struct graph *graph, uint32_t one, uint32_t other) {
    const struct graph_calls *calls = &graph->calls;
    return calls->awaited[one] == calls->awaited[other] && calls->wait[one] != calls->wait[other];
}

/* What samples show of a gap. */
struct gap_reading {
    const struct model_host_sample *sleep; /* the last that another thread's call may have ended */
    int64_t work_before_ns;
    bool is_own; /* the thread ran, or waited for something that is known */
};

static struct gap_reading read_gap(const struct inference *inference, uint32_t thread,
                                   struct stretch gap) {
    const struct model *model = inference->graph->model;
    struct gap_reading reading = {0};
    int64_t busy_ns = 0;
    bool has_other_wait = false;
    FOR_EACH_HOST_SAMPLE(sample, inference->graph->samples, thread, gap) {
        int64_t part_ns = stretch_ns(sample_evidence(sample, gap));
        if (!part_ns || sample->flags & HOST_FLAG_IN_CALL)
            continue;
        if (sample_is_busy(sample) || sample->holder != MODEL_NONE ||
            sample->flags & HOST_FLAG_WANTS_GIL) {
            busy_ns += part_ns;
        } else if (purpose_of(inference->purposes, sample->stack).kind == PURPOSE_LOADER) {
            return (struct gap_reading){.is_own = true};
        } else if (sample_awaits_signal(model, sample)) {
            reading = (struct gap_reading){sample, busy_ns};
        } else {
            has_other_wait = true; /* a pipe can carry a signal too */
        }
    }
    reading.is_own = busy_ns && !reading.sleep && !has_other_wait;
    return reading;
}

/* The last call that ended as the thread woke, and after which there was a reason to wake it. */
static uint32_t find_waker(const struct inference *inference, uint32_t call, struct stretch gap,
                           const struct model_host_sample *sleep) {
    const struct graph *graph = inference->graph;
    const struct model_calls *calls = inference->calls;
    const uint32_t *ended = (const uint32_t *)inference->ended->data;
    int64_t woke_ns = sample_part(sleep, gap).end_ns;
    int64_t from_ns = MAX(sample_last_reading_ns(sleep) - MAX_SIGNAL_LAG_NS, gap.start_ns);
    uint32_t at = ORDER_FIRST_WHERE(i, 0, inference->ended->len, calls->end_ns[ended[i]] > woke_ns);
    while (at-- > 0 && calls->end_ns[ended[at]] > from_ns) {
        uint32_t other = ended[at], resumption = next_outer(graph, other);
        bool went_quiet =
            resumption == MODEL_NONE || calls->start_ns[resumption] > woke_ns + MIN_WAITING_GAP_NS;
        bool has_result = graph->calls.awaited[other] != MODEL_NONE &&
                          !woke_together(graph, graph->calls.previous[call], other);
        if (went_quiet || has_result)
            return other;
    }
    return MODEL_NONE;
}

/*
 * A framework's thread that sleeps until the Python thread has work for it comes after that
 * thread's wait for the GPU, though no call lies between them.
 */
static bool follow_driver(struct inference *inference, uint32_t call, struct stretch gap) {
    struct graph *graph = inference->graph;
    const struct model *model = graph->model;
    uint32_t driver = inference->last_sleeper;
    if (driver == MODEL_NONE || graph->calls.wait[call] != WAIT_NONE ||
        stack_has_script(model, model->calls.stack[call]))
        return false;
    uint32_t resumption = next_outer(graph, driver), op = graph->calls.awaited[resumption];
    if (resumption < call || model->ops.call[op] > call || model->ops.end_ns[op] > gap.end_ns ||
        model->ops.end_ns[op] < gap.start_ns)
        return false;
    graph_add_sleep(graph, call, op, *graph_sleep_before(graph, resumption));
    propose(inference, call, driver, false);
    return true;
}

/* Returns whether samples settle the gap. */
static bool consider_samples(struct inference *inference, uint32_t call, struct stretch gap) {
    if (!inference->purposes || !samples_resolve(inference->graph->model, gap))
        return false;
    struct gap_reading reading = read_gap(inference, inference->calls->thread[call], gap);
    if (!reading.sleep)
        return reading.is_own;
    if (follow_driver(inference, call, gap))
        return true;
    uint32_t waker = find_waker(inference, call, gap, reading.sleep);
    inference->votes[inference->calls->stack[call] + 1].sampled += waker == MODEL_NONE ? -1 : 1;
    if (waker == MODEL_NONE)
        return false;
    guint first = inference->candidates->len;
    if (waker != inference->last_ended || next_outer(inference->graph, waker) != MODEL_NONE ||
        !propose_joins(inference, call, gap.start_ns))
        propose(inference, call, waker, true);
    for (guint i = first; i < inference->candidates->len; i++) {
        struct handoff *handoff =
            &g_array_index(inference->candidates, struct candidate, i).handoff;
        handoff->is_sampled = true;
        handoff->work_before_ns =
            MIN(reading.work_before_ns, inference->calls->end_ns[waker] - gap.start_ns);
    }
    return true;
}

static void consider(struct inference *inference, uint32_t call) {
    const struct model_calls *calls = inference->calls;
    uint32_t previous = inference->graph->calls.previous[call], other = inference->last_ended;
    if (graph_sleep_before(inference->graph, call))
        return;
    if (inference->graph->calls.wait[call] == WAIT_CALLBACK) {
        uint32_t issuer = inference->graph->model->ops.call[inference->graph->calls.awaited[call]];
        if (calls->thread[issuer] != calls->thread[call])
            propose(inference, call, issuer, false);
        return;
    }
    if (previous == MODEL_NONE) {
        if (other != MODEL_NONE)
            propose(inference, call, other, false);
        return;
    }
    int64_t gap_ns = calls->start_ns[call] - calls->end_ns[previous];
    if (gap_ns < MIN_WAITING_GAP_NS || other == MODEL_NONE)
        return;
    if (consider_samples(inference, call,
                         (struct stretch){calls->end_ns[previous], calls->start_ns[call]}))
        return;
    int64_t lag_ns = calls->start_ns[call] - calls->end_ns[other];
    uint64_t others_count =
        inference->ended_count - inference->ended_count_then[calls->thread[call]];
    bool other_worked =
        others_count > 2 || inference->graph->only_polls[calls->thread[other]] ||
        (others_count && model_call_ns(inference->graph->model, other) > gap_ns / 2);
    uint32_t resumption = next_outer(inference->graph, other);
    if (other_worked && resumption == MODEL_NONE && lag_ns < gap_ns / 2 &&
        propose_joins(inference, call, calls->end_ns[previous]))
        return;
    bool went_quiet =
        resumption == MODEL_NONE ||
        calls->start_ns[resumption] - calls->end_ns[other] > 2 * lag_ns + MIN_WAITING_GAP_NS;
    /* A producer goes straight on, so there the lag must be far less than chance would make it. */
    bool is_prompt = others_count && inference->graph->calls.awaited[other] != MODEL_NONE &&
                     !woke_together(inference->graph, previous, other) &&
                     lag_ns < MAX_CONSUMER_LAG_NS &&
                     lag_ns * CHANCE_FACTOR < spacing_before_ns(inference->graph, other);
    bool fits =
        is_prompt || (other_worked && went_quiet && lag_ns < MIN(gap_ns / 2, MAX_QUIET_LAG_NS));
    struct votes *votes = &inference->votes[calls->stack[call] + 1];
    votes->in_favour += fits;
    votes->against += !fits;
    if (fits)
        propose(inference, call, other, true);
}

static bool ends_promptly(const struct graph *graph, uint32_t call) {
    const struct model *model = graph->model;
    uint32_t op = graph->calls.awaited[call];
    return op != MODEL_NONE &&
           model->calls.end_ns[call] - model->ops.end_ns[op] < MIN_WAITING_GAP_NS;
}

/*
 * A thread that polls without rest waits on another's behalf. One that sleeps is a watchdog, and is
 * prompt only by chance. Returns, by thread, its prompt polls less its late ones.
 */
static int64_t *weigh_promptness(const struct graph *graph) {
    const struct model *model = graph->model;
    int64_t *promptness = g_new0(int64_t, model->threads->len);
    for (uint32_t call = 0; call < model->calls.count; call++)
        if (graph->calls.awaited[call] != MODEL_NONE)
            promptness[model->calls.thread[call]] += ends_promptly(graph, call) ? 1 : -1;
    return promptness;
}

static void keep_usual(struct inference *inference) {
    struct graph *graph = inference->graph;
    for (guint i = 0; i < inference->candidates->len; i++) {
        struct candidate candidate = g_array_index(inference->candidates, struct candidate, i);
        struct votes votes = inference->votes[inference->calls->stack[candidate.handoff.call] + 1];
        /* Samples miss a waker that soon goes on, and leave those gaps to the vote by timing. */
        bool is_usual =
            votes.in_favour > votes.against || (candidate.handoff.is_sampled && votes.sampled >= 0);
        if (candidate.needs_vote && !is_usual)
            continue;
        g_array_append_val(graph->handoffs, candidate.handoff);
        graph->calls.marks[candidate.handoff.call] |= MARK_TAKES_OVER;
        graph->calls.marks[candidate.handoff.after] |= MARK_HANDS_OFF;
    }
}

void infer_handoffs(struct graph *graph) {
    const struct model *model = graph->model;
    uint32_t calling_count = 0;
    for (uint32_t thread = 0; thread < model->threads->len; thread++)
        calling_count += graph->first_calls[thread] != MODEL_NONE;
    if (calling_count < 2)
        return;
    struct inference inference = {
        .graph = graph,
        .calls = &model->calls,
        .candidates = ARRAY_NEW(struct candidate),
        .votes = g_new0(struct votes, model->stacks->len + 1),
        .last_ended = MODEL_NONE,
        .last_sleeper = MODEL_NONE,
        .last_calls = ARRAY_NEW(uint32_t),
        .ended_count_then = g_new0(uint64_t, model->threads->len),
    };
    if (model->features & MODEL_HAS_HOST_SAMPLES) {
        inference.purposes = purposes_new(model);
        inference.ended = ARRAY_NEW(uint32_t);
    }
    g_autofree int64_t *promptness = weigh_promptness(graph);
    for (uint32_t call = 0; call < model->calls.count; call++) {
        uint32_t thread = model->calls.thread[call];
        if (graph->calls.marks[call] & MARK_NESTED)
            continue;
        if (graph->only_polls[thread] && !(promptness[thread] > 0 && ends_promptly(graph, call)))
            continue;
        while (heap_has_due(&inference.running, model->calls.start_ns[call]))
            end_call(&inference, heap_pop(&inference.running).item);
        if (!graph->only_polls[thread])
            consider(&inference, call);
        heap_push(&inference.running, (struct heap_entry){model->calls.end_ns[call], call});
    }
    keep_usual(&inference);
    g_clear_pointer(&inference.purposes, purposes_free);
    g_clear_pointer(&inference.ended, g_array_unref);
    g_array_unref(inference.candidates);
    g_array_unref(inference.last_calls);
    g_free(inference.votes);
    g_free(inference.running.entries);
    g_free(inference.ended_count_then);
}
