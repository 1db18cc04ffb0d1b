/* The passes that fill a graph, in the order in which graph_new() runs them. */
#pragma once

#include "analysis/graph/graph.h"

/* How far the GPU's times may be off from each other's, and from the host's. */
#define GPU_SKEW_NS 1000
#define HOST_SKEW_NS 30000

/* The longest that hardware takes to start what has been released. */
#define USUAL_LATENCY_NS 30000

/* Chains each thread's calls, numbers the events and marks what happened inside calls. */
void graph_link_calls(struct graph *graph);

/* Places the operations that have no call among the calls, and explains them. */
void graph_place_orphans(struct graph *graph);

/* Follows the calls in the order of issue, for what CUDA's ordering rules explain. */
void graph_explain_order(struct graph *graph);

/* Follows the operations in the order of running, for what shared hardware explains. */
void graph_explain_contention(struct graph *graph);

/* Splits host time into waiting, calls' own cost, the program's work and the tracer's. */
void graph_split_costs(struct graph *graph);

static inline void graph_set_hold(struct graph *graph, uint32_t op, enum hold hold, uint32_t by,
                                  uint32_t via, int64_t release_ns) {
    int64_t latency_ns = graph->model->ops.start_ns[op] - release_ns;
    graph->ops.hold[op] = hold;
    graph->ops.held_by[op] = by;
    graph->ops.held_via[op] = via;
    graph->ops.latency_ns[op] = CLAMP(latency_ns, 0, UINT32_MAX);
}
