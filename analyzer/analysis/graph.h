/*
 * The dependency graph: for each GPU operation the constraint that held it last, and for each call
 * what it waited for. A constraint is named only when a rule and the timing agree.
 */
#ifndef GPUTRACE_ANALYSIS_GRAPH_H
#define GPUTRACE_ANALYSIS_GRAPH_H

#include "model/model.h"

/* Why an operation started no earlier. */
enum hold {
    HOLD_LAUNCH,
    HOLD_STREAM,
    HOLD_EVENT,
    HOLD_LEGACY,
    HOLD_LAZY_LOAD,
    HOLD_HARDWARE_QUEUE, /* until the other operation started, not ended */
    HOLD_COPY_ENGINE,
    HOLD_GPU_FULL,
    HOLD_GRAPH_NODE,
    HOLD_UNKNOWN, /* its call is not in the trace */
    HOLD_COUNT
};

/* What a call waits for, by rule. */
enum wait {
    WAIT_NONE,
    WAIT_STREAM,
    WAIT_EVENT,
    WAIT_DEVICE,
    WAIT_IMPLICIT,  /* the whole device, unasked */
    WAIT_OWN_END,   /* the operation that it issued */
    WAIT_OWN_START, /* a pageable upload, which returns once its data is staged */
    WAIT_QUEUE_FULL,
    WAIT_COUNT
};

struct graph_ops {
    uint8_t *hold;        /* enum hold */
    uint32_t *held_by;    /* an operation, or MODEL_NONE */
    uint32_t *held_via;   /* the call that made the tie (an event record, a load), or MODEL_NONE */
    uint32_t *latency_ns; /* from that constraint's release to the start; saturates */
};

struct graph_calls {
    uint8_t *wait;       /* enum wait */
    uint32_t *awaited;   /* the operation that it was blocked on, or MODEL_NONE */
    uint32_t *previous;  /* the outermost call before it on its thread, or MODEL_NONE */
    uint32_t *tracer_ns; /* the tracer's share of the call */
};

/* An inferred dependency between threads: `call` could start only after `after` had ended. */
struct handoff {
    uint32_t call, after;
};

struct graph {
    const struct model *model;
    struct graph_ops ops;
    struct graph_calls calls;
    GArray *handoffs; /* struct handoff, by call */
};

struct graph *graph_new(const struct model *model);
void graph_free(struct graph *graph);

/* Completes "it started late because it waited for ...". */
const char *hold_description(enum hold hold);

/* How long the call waited for the GPU. The rest of its time is its own cost. */
int64_t graph_blocked_ns(const struct graph *graph, uint32_t call);

/* The part of the operation's latency that is too long to be the hardware's. */
int64_t graph_unexplained_ns(const struct graph *graph, uint32_t op);

#endif
