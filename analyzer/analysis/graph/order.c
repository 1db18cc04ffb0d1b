/* Plays the calls against CUDA's ordering rules, with the times that the operations really had. */
#include "analysis/graph/passes.h"
#include "analysis/infer/infer.h"
#include "base/heap.h"

enum {
    MAX_RACING_CALLS = 64, /* bounds the search for other threads' launches that race with a sync */
    MAX_FENCED_CONTEXTS = 64,                  /* they are bits of a word */
    CERTAIN_WAIT_SKEW_NS = 100 * HOST_SKEW_NS, /* only clocks this far apart disprove a sync */
};

/* When something is over, what ended last in it, and how the tie came about. */
struct release {
    int64_t time_ns;
    uint32_t op, via;
    enum hold hold;
};

#define NO_RELEASE ((struct release){INT64_MIN, MODEL_NONE, MODEL_NONE, HOLD_LAUNCH})

/* Waits for words or semaphores that have no work behind them yet, by their objects. */
typedef GArray open_waits;

struct stream_state {
    struct release tail;
    open_waits *value_waits; /* or NULL */
    uint32_t *queue;         /* of each call, its last operation */
    size_t queued_count, finished_count;
    uint32_t untimed_epoch_plus_one; /* the epoch of its unfinished untimed work; 0 for none */
};

struct context_state {
    struct release groups[GROUP_COUNT], barrier;
    uint32_t lock_holder_plus_one; /* the latest call that blocked with the driver held */
    uint32_t epoch;                /* counts its device-wide waits */
    uint32_t untimed_count;        /* of its streams */
};

struct order {
    struct graph *graph;
    const struct model *model;
    struct stream_state *streams;
    struct context_state *contexts;
    struct release *events;
    uint32_t *thread_streams; /* where each last put work */
    GHashTable *channels;     /* a hardware queue's key, to its latest operation plus one */
    uint64_t last_channel;    /* the last look-up in it, which the next mostly repeats */
    uint32_t *last_channels_entry;
    GHashTable *record_times;  /* the records that timers use, to an int64_t */
    uint8_t *is_launched;      /* by kernel name */
    struct heap running;       /* among one call's operations */
    guint orphan_count;        /* issued so far */
    open_waits **thread_waits; /* those whose stream the trace does not name; any may be NULL */
    GArray *value_waits, *value_writes;
    bool saw_full_queue;
};

static inline void take_later(struct release *best, struct release other, enum hold hold) {
    if (other.time_ns > best->time_ns) {
        *best = other;
        best->hold = hold;
    }
}

static inline struct context_state *context_of(const struct order *order, uint32_t stream) {
    return &order->contexts[model_stream(order->model, stream)->context];
}

/* The legacy stream's call gets the blame for the fence, in both directions. */
static inline struct release fence_of(const struct order *order, uint32_t stream, uint32_t call) {
    enum stream_group group = stream_fence(model_stream(order->model, stream));
    struct release fence = context_of(order, stream)->groups[group];
    fence.via = group == GROUP_BLOCKING ? call : fence.via;
    return fence;
}

static struct release stream_ready(const struct order *order, uint32_t stream, uint32_t call) {
    struct release ready = order->streams[stream].tail;
    take_later(&ready, fence_of(order, stream, call), HOLD_LEGACY);
    return ready;
}

static inline void advance(struct order *order, uint32_t stream, uint32_t call,
                           struct release done) {
    enum stream_group group = stream_group(model_stream(order->model, stream));
    struct release *groups = context_of(order, stream)->groups;
    take_later(&order->streams[stream].tail, done, done.hold);
    take_later(&groups[GROUP_ALL], done, done.hold);
    done.via = call;
    if (group != GROUP_NONE)
        take_later(&groups[group], done, HOLD_LEGACY);
}

/* How many calls' work the stream still held at that time. */
static uint32_t queue_length(struct order *order, uint32_t stream, int64_t time_ns) {
    struct stream_state *state = &order->streams[stream];
    while (state->finished_count < state->queued_count &&
           order->model->ops.end_ns[state->queue[state->finished_count]] <= time_ns)
        state->finished_count++;
    return state->queued_count - state->finished_count;
}

/* Untimed work is over once its stream has been waited for, or has timed work behind it. */
static void set_untimed(struct order *order, uint32_t stream, bool has_untimed) {
    struct context_state *context = context_of(order, stream);
    uint32_t *epoch_plus_one = &order->streams[stream].untimed_epoch_plus_one;
    context->untimed_count += has_untimed - (*epoch_plus_one == context->epoch + 1);
    *epoch_plus_one = has_untimed ? context->epoch + 1 : 0;
}

static inline void enqueue(struct order *order, uint32_t stream, uint32_t call, uint32_t op) {
    struct stream_state *state = &order->streams[stream];
    advance(order, stream, call,
            (struct release){order->model->ops.end_ns[op], op, MODEL_NONE, HOLD_STREAM});
    set_untimed(order, stream, false);
    /* It doubles, so a count that is a power of two means a full one. */
    if (!(state->queued_count & (state->queued_count - 1)))
        state->queue = g_renew(uint32_t, state->queue, MAX(2 * state->queued_count, 1));
    state->queue[state->queued_count++] = op;
}

static void hold_by_channel(struct order *order, uint32_t op, struct release *best) {
    const struct model_ops *ops = &order->model->ops;
    uint64_t key = hardware_queue_key(order->model, op);
    if (!key)
        return;
    if (key != order->last_channel)
        order->last_channels_entry = table_entry(order->channels, key, sizeof op);
    order->last_channel = key;
    uint32_t ahead = *order->last_channels_entry ? *order->last_channels_entry - 1 : op;
    *order->last_channels_entry = op + 1;
    /* Work that was itself only just issued holds nothing up. */
    bool was_queued = order->graph->ops.hold[ahead] != HOLD_LAUNCH;
    if (ops->stream[ahead] != ops->stream[op] && was_queued && ahead < op &&
        ops->start_ns[ahead] > best->time_ns + USUAL_LATENCY_NS)
        *best = (struct release){ops->start_ns[ahead], ahead, MODEL_NONE, HOLD_HARDWARE_QUEUE};
}

static void hold_by_rules(struct order *order, uint32_t op, uint32_t stream, uint32_t call) {
    struct graph *graph = order->graph;
    int64_t latest_ns = order->model->ops.start_ns[op] + GPU_SKEW_NS;
    struct release best = {graph_issue_ns(graph, call), MODEL_NONE, MODEL_NONE, HOLD_LAUNCH};
    struct release tail = order->streams[stream].tail, fence = fence_of(order, stream, call);
    struct release barrier = context_of(order, stream)->barrier;
    /* An early start overlaps the kernel before it, which holds it all the same. */
    if (tail.op != MODEL_NONE &&
        (tail.time_ns <= latest_ns || (tail.hold == HOLD_STREAM && tail.op < op)))
        take_later(&best, tail, tail.hold);
    if (fence.time_ns > latest_ns)
        graph->ops.exceptions[op] |= OP_IGNORES_LEGACY;
    else if (fence.op != MODEL_NONE)
        take_later(&best, fence, HOLD_LEGACY);
    if (barrier.time_ns > latest_ns)
        graph->ops.exceptions[op] |= OP_IGNORES_BARRIER;
    else if (barrier.op != MODEL_NONE)
        take_later(&best, barrier, barrier.hold);
    hold_by_channel(order, op, &best);
    graph_set_hold(graph, op, best.hold, best.op, best.via, best.time_ns);
}

/* A graph's node starts up to a microsecond before the one that it needs is seen to end. */
static int64_t nearly_ended_ns(const struct model *model, uint32_t op) {
    return model->ops.end_ns[op] - CLAMP(model_op_ns(model, op) / 3, GPU_SKEW_NS / 4, GPU_SKEW_NS);
}

/* The trace lacks a graph's edges, so a node is taken to need the one that ended just before. */
static uint32_t issue_ops(struct order *order, uint32_t call, uint32_t stream) {
    const struct model_ops *ops = &order->model->ops;
    enum hold inner_hold =
        order->model->calls.kind[call] == CALL_GRAPH_LAUNCH ? HOLD_GRAPH_NODE : HOLD_STREAM;
    uint32_t last = order->model->calls.first_op[call], ended = MODEL_NONE;
    order->running.count = 0;
    for (uint32_t op = last; op != MODEL_NONE; op = ops->next_op[op]) {
        while (heap_has_due(&order->running, ops->start_ns[op]))
            ended = heap_pop(&order->running).item;
        if (ended == MODEL_NONE)
            hold_by_rules(order, op, stream, call);
        else
            graph_set_hold(order->graph, op, inner_hold, ended, MODEL_NONE, ops->end_ns[ended]);
        if (ops->next_op[op] != MODEL_NONE)
            heap_push(&order->running, (struct heap_entry){nearly_ended_ns(order->model, op), op});
        last = ops->end_ns[op] > ops->end_ns[last] ? op : last;
    }
    uint32_t length = queue_length(order, stream, order->model->calls.end_ns[call]) + 1;
    order->graph->queue_depth = MAX(order->graph->queue_depth, length);
    enqueue(order, stream, call, last);
    return last;
}

static bool is_first_launch(struct order *order, uint32_t call) {
    uint32_t op = order->model->calls.first_op[call];
    if (op == MODEL_NONE || order->model->calls.kind[call] != CALL_LAUNCH)
        return false;
    uint8_t *is_launched = &order->is_launched[model_op_detail(order->model, op)->name];
    bool is_first = !*is_launched;
    *is_launched = true;
    return is_first;
}

static enum wait wait_by_evidence(struct order *order, uint32_t call, uint32_t stream,
                                  struct release *awaited) {
    const struct model *model = order->model;
    bool is_first = is_first_launch(order, call);
    if (model_call_ns(model, call) < USUAL_LATENCY_NS &&
        !(order->graph->calls.marks[call] & MARK_QUEUE_FULL))
        return WAIT_NONE;
    const struct context_state *context = context_of(order, stream);
    struct wait_clues clues = {is_first, 0, context->lock_holder_plus_one - 1,
                               context->groups[GROUP_ALL].time_ns};
    if (model->calls.first_op[call] != MODEL_NONE && !(model->features & MODEL_HAS_LOAD_SPANS))
        clues.queue_length = queue_length(order, stream, model->calls.start_ns[call]);
    enum wait wait = infer_wait(order->graph, call, clues);
    if (wait == WAIT_QUEUE_FULL) {
        const struct stream_state *state = &order->streams[stream];
        queue_length(order, stream, model->calls.end_ns[call]);
        awaited->op = state->finished_count ? state->queue[state->finished_count - 1] : MODEL_NONE;
        order->saw_full_queue = true;
    } else if (wait != WAIT_NONE) {
        awaited->op = wait == WAIT_LOCK ? order->graph->calls.awaited[clues.lock_holder]
                                        : context->groups[GROUP_ALL].op;
    }
    if (awaited->op != MODEL_NONE)
        awaited->time_ns = model->ops.end_ns[awaited->op];
    return wait;
}

static void set_awaited(struct order *order, uint32_t call, struct release awaited) {
    if (awaited.op != MODEL_NONE &&
        awaited.time_ns > order->model->calls.start_ns[graph_first_try(order->graph, call)])
        order->graph->calls.awaited[call] = awaited.op;
}

/* A sync does not wait for other threads' launches that had yet to reach the stream. */
static bool outran_launches(const struct order *order, uint32_t call, uint32_t stream,
                            struct release *awaited) {
    const struct model *model = order->model;
    const struct stream_state *state = &order->streams[stream];
    struct release latest = NO_RELEASE;
    for (size_t i = state->queued_count, reach = MAX_RACING_CALLS; i-- > 0 && reach--;) {
        uint32_t op = state->queue[i];
        if (model->ops.end_ns[op] <= model->calls.end_ns[call] + HOST_SKEW_NS)
            take_later(&latest, (struct release){model->ops.end_ns[op], op, MODEL_NONE},
                       HOLD_STREAM);
        else if (model->ops.call[op] == MODEL_NONE ||
                 model->calls.thread[model->ops.call[op]] == model->calls.thread[call])
            return false;
    }
    *awaited = latest;
    return true;
}

/* A device-wide wait takes in other threads' launches that reach the driver just after it began. */
static void take_racing_launches(const struct order *order, uint32_t call,
                                 struct release *awaited) {
    const struct model *model = order->model;
    int64_t end_ns = model->calls.end_ns[call];
    if (awaited->op == MODEL_NONE || awaited->time_ns > end_ns - MIN_WAITING_GAP_NS)
        return;
    uint32_t end = MIN(model->calls.count, call + 1 + MAX_RACING_CALLS);
    for (uint32_t later = call + 1; later < end && model->calls.start_ns[later] < awaited->time_ns;
         later++) {
        uint32_t op = model->calls.first_op[later];
        if (op != MODEL_NONE && model->ops.end_ns[op] <= end_ns &&
            model->ops.end_ns[op] > end_ns - MIN_WAITING_GAP_NS &&
            context_of(order, model->ops.stream[op]) ==
                context_of(order, model->ops.stream[awaited->op]))
            take_later(awaited, (struct release){model->ops.end_ns[op], op, MODEL_NONE},
                       HOLD_STREAM);
    }
}

/* The host itself copies or sets host memory, in stream order, so there is no operation. */
static bool waited_to_work_on_host(const struct order *order, uint32_t call, uint32_t stream) {
    const struct model_calls *calls = &order->model->calls;
    if (!call_has(order->model, call, TRAIT_TRANSFERS) || calls->first_op[call] != MODEL_NONE)
        return false;
    int64_t ready_ns = stream_ready(order, stream, call).time_ns;
    return ready_ns > calls->start_ns[call] + USUAL_LATENCY_NS && ready_ns <= calls->end_ns[call];
}

static void explain_wait(struct order *order, uint32_t call, uint32_t stream) {
    struct graph *graph = order->graph;
    const struct model_calls *calls = &order->model->calls;
    enum wait wait =
        waited_to_work_on_host(order, call, stream)
            ? WAIT_STREAM
            : call_wait(order->model, call, graph_follows_poll(graph, call), graph->launches_block);
    struct context_state *context = context_of(order, stream);
    struct release awaited = NO_RELEASE;
    /* An explicit wait is certain where its target is known, whatever the two clocks say. */
    bool is_certain = false;
    switch (wait) {
    case WAIT_NONE:
        graph->calls.wait[call] = wait_by_evidence(order, call, stream, &awaited);
        set_awaited(order, call, awaited);
        return;
    case WAIT_EVENT:
        is_certain = graph_event(graph, call);
        awaited =
            is_certain ? order->events[graph_event(graph, call)] : order->streams[stream].tail;
        break;
    case WAIT_DEVICE:
    case WAIT_IMPLICIT:
        is_certain = wait == WAIT_DEVICE;
        awaited = context->groups[GROUP_ALL];
        if (is_certain)
            take_racing_launches(order, call, &awaited);
        break;
    case WAIT_OWN_END:
        if (calls->first_op[call] != MODEL_NONE)
            awaited.time_ns = order->model->ops.end_ns[calls->first_op[call]];
        break;
    default:
        is_certain = wait == WAIT_STREAM && calls->stream[call] != MODEL_NONE;
        awaited = stream_ready(order, stream, call);
    }
    int64_t skew_ns = is_certain ? CERTAIN_WAIT_SKEW_NS : HOST_SKEW_NS;
    if (awaited.time_ns > calls->end_ns[call] + skew_ns &&
        !(is_certain && wait == WAIT_STREAM && outran_launches(order, call, stream, &awaited)))
        return;
    graph->calls.wait[call] = wait;
    set_awaited(order, call, awaited);
    if (context->untimed_count || calls->flags[call] & CALL_FLAG_NO_GPU_TIMING)
        graph->calls.marks[call] |= MARK_AWAITS_UNTIMED;
    if (wait == WAIT_DEVICE) {
        context->epoch++;
        context->untimed_count = 0;
    } else if (wait == WAIT_STREAM) {
        set_untimed(order, stream, false);
    }
}

static void record_event(struct order *order, uint32_t call, uint32_t stream) {
    struct release reached = stream_ready(order, stream, call);
    advance(order, stream, call, reached);
    reached.via = call;
    order->events[graph_event(order->graph, call)] = reached;
    int64_t *time_ns = table_find(order->record_times, call);
    if (time_ns)
        *time_ns = MAX(reached.time_ns, order->model->calls.end_ns[call]);
}

static void wait_for_event(struct order *order, uint32_t call, uint32_t stream) {
    struct release ready = stream_ready(order, stream, call);
    if (graph_event(order->graph, call))
        take_later(&ready, order->events[graph_event(order->graph, call)], HOLD_EVENT);
    advance(order, stream, call, ready);
}

static void follow_value_call(struct order *order, uint32_t call, uint32_t stream, bool is_named) {
    const struct model *model = order->model;
    uint64_t object = model_call_args(model, call)->object;
    if (value_call_does(model, call, VALUE_WRITE)) {
        struct release ready = stream_ready(order, stream, call);
        take_later(&ready, (struct release){model->calls.start_ns[call], MODEL_NONE}, HOLD_LAUNCH);
        g_array_append_vals(order->value_writes,
                            &(struct value_write){object, ready.time_ns, call, ready.op}, 1);
    }
    if (value_call_does(model, call, VALUE_WAIT)) {
        open_waits **waits = is_named ? &order->streams[stream].value_waits
                                      : &order->thread_waits[model->calls.thread[call]];
        *waits = *waits ? *waits : g_array_new(FALSE, FALSE, sizeof object);
        g_array_append_val(*waits, object);
    }
}

static inline void close_waits(struct order *order, open_waits **waits, uint32_t call) {
    if (!*waits)
        return;
    for (guint i = 0; i < (*waits)->len; i++) {
        struct value_wait wait = {g_array_index(*waits, uint64_t, i),
                                  order->model->calls.first_op[call]};
        g_array_append_val(order->value_waits, wait);
    }
    g_clear_pointer(waits, g_array_unref);
}

/*
 * It waits for all earlier work on its devices, and their later work waits for it. The trace does
 * not name them, so any context counts whose timing agrees.
 */
static void fence_contexts(struct order *order, uint32_t call, uint32_t last,
                           const struct context_state *own, struct release own_before) {
    struct graph *graph = order->graph;
    const struct model_ops *ops = &order->model->ops;
    uint32_t first = order->model->calls.first_op[call];
    uint64_t fenced = 0;
    for (uint32_t i = 0; i < MIN(order->model->context_count, MAX_FENCED_CONTEXTS); i++) {
        struct context_state *context = &order->contexts[i];
        struct release all = context == own ? own_before : context->groups[GROUP_ALL];
        if (all.time_ns > ops->start_ns[first] + GPU_SKEW_NS)
            continue;
        if (all.time_ns > ops->start_ns[first] - graph->ops.latency_ns[first])
            graph_set_hold(graph, first, HOLD_LEGACY, all.op, call, all.time_ns);
        context->barrier = (struct release){ops->end_ns[last], last, call, HOLD_LEGACY};
        fenced |= UINT64_C(1) << i;
    }
    table_set(graph->peer_fences, call, fenced);
}

static void follow_call(struct order *order, uint32_t call) {
    struct graph *graph = order->graph;
    const struct model_calls *calls = &order->model->calls;
    enum call_effect effect = call_effect(order->model, call);
    uint32_t *thread_stream = &order->thread_streams[calls->thread[call]];
    uint32_t named = graph_call_stream(graph, call);
    uint32_t stream = named == MODEL_NONE ? *thread_stream : named;
    if (effect != EFFECT_WORK && !call_took_effect(order->model, call))
        return;
    if (!(graph->calls.marks[call] & MARK_NESTED))
        explain_wait(order, call, stream);
    struct context_state *context = context_of(order, stream);
    if (graph->calls.marks[call] & MARK_LOADS_FUNCTION &&
        context->groups[GROUP_ALL].time_ns >= context->barrier.time_ns) {
        context->barrier = context->groups[GROUP_ALL];
        context->barrier.via = call;
        context->barrier.hold = HOLD_LAZY_LOAD;
    }
    if (calls->kind[call] == CALL_STREAM_VALUE)
        follow_value_call(order, call, stream, named != MODEL_NONE);
    if (effect == EFFECT_WORK) {
        struct release before = context->groups[GROUP_ALL];
        uint32_t last = issue_ops(order, call, *thread_stream = stream);
        close_waits(order, &order->streams[stream].value_waits, call);
        close_waits(order, &order->thread_waits[calls->thread[call]], call);
        if (call_fences_devices(order->model, call))
            fence_contexts(order, call, last, context, before);
        if (graph->calls.wait[call] == WAIT_OWN_END)
            graph->calls.awaited[call] = last;
    } else if (effect == EFFECT_UNTIMED_WORK) {
        set_untimed(order, stream, graph->calls.wait[call] != WAIT_STREAM);
    } else if (effect == EFFECT_RECORD) {
        record_event(order, call, stream);
    } else if (effect == EFFECT_AWAIT) {
        wait_for_event(order, call, stream);
    } else if (effect == EFFECT_NEW_EVENT) {
        order->events[graph_event(graph, call)] = NO_RELEASE;
    }
    if (graph_holds_driver(graph, call) && graph->calls.awaited[call] != MODEL_NONE)
        context->lock_holder_plus_one = call + 1;
}

static void issue_orphans(struct order *order, uint32_t calls_before) {
    const struct model_ops *ops = &order->model->ops;
    const GArray *orphans = order->graph->orphans;
    for (; order->orphan_count < orphans->len; order->orphan_count++) {
        struct placed_orphan orphan =
            g_array_index(orphans, struct placed_orphan, order->orphan_count);
        if (orphan.calls_before > calls_before)
            break;
        enqueue(order, ops->stream[orphan.op], MODEL_NONE, orphan.op);
    }
}

static struct order order_new(struct graph *graph) {
    const struct model *model = graph->model;
    struct order order = {
        .graph = graph,
        .model = model,
        .streams = g_new0(struct stream_state, model->streams->len),
        .contexts = g_new(struct context_state, model->context_count),
        .events = g_new(struct release, graph->event_count),
        .thread_streams = g_new0(uint32_t, model->threads->len),
        .thread_waits = g_new0(open_waits *, model->threads->len),
        .value_waits = ARRAY_NEW(struct value_wait),
        .value_writes = ARRAY_NEW(struct value_write),
        .channels = table_new(),
        .record_times = table_new(),
        .is_launched = g_new0(uint8_t, model->strings->len),
    };
    for (uint32_t i = 0; i < model->streams->len; i++)
        order.streams[i].tail = NO_RELEASE;
    for (uint32_t i = 0; i < model->context_count; i++)
        order.contexts[i] =
            (struct context_state){{NO_RELEASE, NO_RELEASE, NO_RELEASE, NO_RELEASE}, NO_RELEASE};
    for (uint32_t i = 0; i < graph->event_count; i++)
        order.events[i] = NO_RELEASE;
    ARRAY_EACH(const struct event_pair, pair, graph->event_pairs) {
        uint32_t records[] = {pair->first_record, pair->second_record};
        for (size_t j = 0; j < G_N_ELEMENTS(records); j++)
            g_hash_table_insert(order.record_times, GUINT_TO_POINTER(records[j]),
                                g_memdup2(&model->calls.end_ns[records[j]], sizeof(int64_t)));
    }
    return order;
}

static void order_release(struct order *order) {
    for (uint32_t i = 0; i < order->model->streams->len; i++) {
        g_free(order->streams[i].queue);
        g_clear_pointer(&order->streams[i].value_waits, g_array_unref);
    }
    for (uint32_t i = 0; i < order->model->threads->len; i++)
        g_clear_pointer(&order->thread_waits[i], g_array_unref);
    g_free(order->thread_waits);
    g_array_unref(order->value_waits);
    g_array_unref(order->value_writes);
    g_free(order->streams);
    g_free(order->contexts);
    g_free(order->events);
    g_free(order->thread_streams);
    g_free(order->is_launched);
    g_free(order->running.entries);
    g_hash_table_unref(order->channels);
    g_hash_table_unref(order->record_times);
}

void graph_explain_order(struct graph *graph) {
    struct order order = order_new(graph);
    for (uint32_t call = 0; graph->model->streams->len && call < graph->model->calls.count;
         call++) {
        issue_orphans(&order, call);
        follow_call(&order, call);
    }
    infer_signals(graph, order.value_waits, order.value_writes);
    if (!order.saw_full_queue || !graph->queue_depth)
        graph->queue_depth = MAX(graph->queue_depth, USUAL_QUEUE_DEPTH);
    ARRAY_EACH(struct event_pair, pair, graph->event_pairs) {
        pair->start_ns = *(int64_t *)table_find(order.record_times, pair->first_record);
        pair->end_ns = *(int64_t *)table_find(order.record_times, pair->second_record);
    }
    order_release(&order);
}
