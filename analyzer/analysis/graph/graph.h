/*
 * The dependency graph: for each GPU operation the constraint that held it last, and for each call
 * what it waited for. A constraint is named only when a rule and the timing agree.
 */
#pragma once

#include "analysis/graph/demand.h"
#include "analysis/host/samples.h"
#include "cuda/ordering.h"

/* The longest that a host usually takes to wake a thread whose wait is over. */
#define USUAL_WAKE_UP_NS 300000

/* Why an operation started no earlier. */
enum hold {
    HOLD_LAUNCH,
    HOLD_STREAM,
    HOLD_EVENT,  /* or a word of memory, or a semaphore */
    HOLD_LEGACY, /* also across devices, at a copy between them that is not async */
    HOLD_LAZY_LOAD,
    HOLD_HARDWARE_QUEUE, /* until the other operation started, not ended */
    HOLD_COPY_ENGINE,
    HOLD_GPU_FULL,
    HOLD_GRAPH_NODE,
    HOLD_UNKNOWN, /* its call is not in the trace */
    HOLD_COUNT
};

/* Rules that an operation's timing contradicts, so that the replay must not apply them. */
enum op_exception {
    OP_IGNORES_LEGACY = 1 << 0,
    OP_IGNORES_BARRIER = 1 << 1, /* a lazy load's, or that of a copy between devices */
    OP_IGNORES_ROOM = 1 << 2,
};

/* What happened inside a call. */
enum call_mark {
    MARK_LOADS_MODULE = 1 << 0,
    MARK_LOADS_FUNCTION = 1 << 1,
    MARK_QUEUE_FULL = 1 << 2,
    MARK_NESTED = 1 << 3,         /* it lies inside its previous call, which counts its time */
    MARK_POLL = 1 << 4,           /* a query that is asked again; the last try has the wait */
    MARK_AWAITS_UNTIMED = 1 << 5, /* GPU work that the trace has no times for */
    MARK_HANDS_OFF = 1 << 6,      /* another thread waits for it, or for its work */
    MARK_TAKES_OVER = 1 << 7,     /* by a struct handoff */
};

/* Costs are floats to halve their memory; sums that must be exact use the model's times. */
struct graph_ops {
    uint8_t *hold;        /* enum hold */
    uint8_t *exceptions;  /* enum op_exception */
    uint32_t *held_by;    /* an operation, or MODEL_NONE */
    uint32_t *held_via;   /* the call that made the tie (an event record, a load), or MODEL_NONE */
    uint32_t *latency_ns; /* from that constraint's release to the start; saturates */
    float *alone_ns;      /* how long it would take with its engine to itself */
};

struct graph_calls {
    uint8_t *wait;       /* enum wait */
    uint8_t *marks;      /* enum call_mark */
    uint32_t *awaited;   /* the operation that it was blocked on, or MODEL_NONE */
    uint32_t *previous;  /* the outermost call before it on its thread, or MODEL_NONE */
    uint32_t *next;      /* the next call on its thread, nested ones too, or MODEL_NONE */
    uint32_t *tracer_ns; /* the tracer's share of the call */
    float *own_ns;       /* its time less waiting and the tracer's share */
    float *gap_ns;       /* the program's own work before it, since graph_gap_start_ns() */
};

/* A dependency between threads: `call` could start only after `after` had ended. */
struct handoff {
    uint32_t call, after;
    int64_t work_before_ns; /* of the waiting thread, before it fell asleep */
    bool is_sampled;        /* otherwise it is inferred from timing */
};

/* A WAIT_CALLBACK that samples show. The call's gap_ns is the host work after it. */
struct gpu_sleep {
    int64_t work_before_ns;
    uint32_t stack; /* of the sleeping thread */
    uint32_t call;  /* its next; a call of a thread that it then set going shares the sleep */
};

/* `call`'s work waited for a word or a semaphore, which `sender` or its work then wrote. */
struct stream_signal {
    uint32_t call, sender;
};

/* An operation whose call is not in the model, and how many of the model's calls came before it. */
struct placed_orphan {
    uint32_t calls_before, op;
};

/* A cudaEventElapsedTime, the records that it compared, and when the GPU reached each. */
struct event_pair {
    uint32_t call, first_record, second_record;
    int64_t start_ns, end_ns;
};

struct graph {
    const struct model *model;
    struct graph_ops ops;
    struct graph_calls calls;
    GArray *handoffs;             /* struct handoff, by call */
    GHashTable *sleeps;           /* read with graph_sleep_before() */
    struct host_samples *samples; /* never NULL */
    GArray *event_pairs;          /* struct event_pair, by call */
    GArray *orphans;              /* struct placed_orphan, in the order of issue */
    GArray *signals;              /* struct stream_signal, by call */
    GHashTable *peer_fences;      /* read with graph_fenced_contexts() */
    const struct demand *demands; /* by the model's details */
    uint32_t *first_calls;        /* by thread; MODEL_NONE if it made none */
    bool *only_polls;   /* by thread: it only polls, as a watchdog does, and sets no pace */
    uint32_t *event_of; /* by the model's args: a number below event_count, from 1, or 0 */
    uint32_t event_count;
    uint32_t queue_depth;    /* how many calls' work a stream takes before the host blocks */
    int64_t usual_launch_ns; /* the median launch call, the tracer's share left out */
    bool launches_block;
    bool is_python;
    bool is_own_trace; /* gputrace recorded it, so estimates of gputrace's cost apply */
    bool lacks_queues; /* a context used more streams than it has hardware queues */
};

struct graph *graph_new(const struct model *model);
void graph_free(struct graph *graph);

/* Completes "it started late because it waited for ...". */
const char *hold_description(enum hold hold);

/* How long the call waited for the GPU. The rest of its time is its own cost. */
int64_t graph_blocked_ns(const struct graph *graph, uint32_t call);

/* The index of the first handoff to this call or a later one. */
uint32_t graph_first_handoff(const struct graph *graph, uint32_t call);

/* The call that began this wait: the first of the polls that it ends, or else itself. */
uint32_t graph_first_try(const struct graph *graph, uint32_t call);

/* Whether the call comes after a query that was answered "not ready" and is asked again. */
static inline bool graph_follows_poll(const struct graph *graph, uint32_t call) {
    uint32_t previous = graph->calls.previous[call];
    return previous != MODEL_NONE && graph->calls.marks[previous] & MARK_POLL;
}

/* The first handoff that the call takes over by; the others follow it. NULL if none. */
static inline const struct handoff *graph_handoff_to(const struct graph *graph, uint32_t call) {
    if (!(graph->calls.marks[call] & MARK_TAKES_OVER))
        return NULL;
    return &g_array_index(graph->handoffs, struct handoff, graph_first_handoff(graph, call));
}

/* The call that last set this call's thread going, if its own thread still waits; or MODEL_NONE. */
uint32_t graph_origin(const struct graph *graph, uint32_t call);

/* The index of the first orphan with at least so many calls before it. */
uint32_t graph_first_orphan(const struct graph *graph, uint32_t calls_before);

/* The call after which the host work before this one began: the previous, or a handoff's. */
static inline uint32_t graph_gap_opener(const struct graph *graph, uint32_t call) {
    const struct handoff *handoff = graph_handoff_to(graph, call);
    return handoff ? handoff->after : graph->calls.previous[call];
}

/* The sampled wait for the GPU in the gap before the call, or NULL. */
static inline const struct gpu_sleep *graph_sleep_before(const struct graph *graph, uint32_t call) {
    return graph->calls.wait[call] == WAIT_CALLBACK ? table_find(graph->sleeps, call) : NULL;
}

/* When the host work before the call began: as its opener ended, or a sampled wait after that. */
static inline int64_t graph_gap_start_ns(const struct graph *graph, uint32_t call) {
    if (graph_sleep_before(graph, call))
        return graph->model->ops.end_ns[graph->calls.awaited[call]];
    uint32_t before = graph_gap_opener(graph, call);
    return before == MODEL_NONE ? graph->model->start_ns : graph->model->calls.end_ns[before];
}

/* How long the thread slept in that wait. */
static inline int64_t graph_sleep_ns(const struct graph *graph, uint32_t call) {
    const struct gpu_sleep *sleep = graph_sleep_before(graph, call);
    if (!sleep || sleep->call != call)
        return 0;
    return graph_gap_start_ns(graph, call) - sleep->work_before_ns -
           graph->model->calls.end_ns[graph->calls.previous[call]];
}

/* While the graph is built: the thread slept until the operation ended. */
void graph_add_sleep(struct graph *graph, uint32_t call, uint32_t op, struct gpu_sleep sleep);

/* The stream in which the call's work or wait lies, or MODEL_NONE. */
static inline uint32_t graph_call_stream(const struct graph *graph, uint32_t call) {
    const struct model *model = graph->model;
    uint32_t stream = model->calls.stream[call], op = model->calls.first_op[call];
    return stream == MODEL_NONE && op != MODEL_NONE ? model->ops.stream[op] : stream;
}

/* When the call had handed its work to the driver. */
int64_t graph_issue_ns(const struct graph *graph, uint32_t call);

static inline const struct demand *graph_demand(const struct graph *graph, uint32_t op) {
    return &graph->demands[graph->model->ops.detail[op]];
}

static inline uint32_t graph_event(const struct graph *graph, uint32_t call) {
    return graph->event_of[graph->model->calls.args[call]];
}

/* The contexts, a bit each, whose work this copy between devices keeps in order; mostly 0. */
static inline uint64_t graph_fenced_contexts(const struct graph *graph, uint32_t call) {
    return graph->model->calls.kind[call] == CALL_COPY ? table_get(graph->peer_fences, call) : 0;
}

/* Whether other threads' launches can be held up for as long as this call waits. */
static inline bool graph_holds_driver(const struct graph *graph, uint32_t call) {
    enum wait wait = graph->calls.wait[call];
    return wait == WAIT_IMPLICIT || wait == WAIT_OWN_END || wait == WAIT_OWN_START;
}

/* Taking an operation's times holds its stream up by about this much. */
static inline int64_t graph_tracer_lag_ns(const struct graph *graph, uint32_t op) {
    if (!graph->is_own_trace)
        return 0;
    return graph->model->ops.kind[op] == OP_KERNEL ? 250 : 1200;
}

/* The part of the operation's latency that is too long to be the hardware's. */
int64_t graph_unexplained_ns(const struct graph *graph, uint32_t op);
