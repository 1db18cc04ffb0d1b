/*
 * A thread can wait for the GPU with no CUDA call, on a lock that a host function releases; JAX
 * always does. One that resumes just as a host function ends is taken to have waited for it, if
 * that is usual for the call site.
 */
#include "analysis/graph_passes.h"
#include "model/order.h"

enum {
    LEAST_GAP_NS = 100000,
    /* A slow host takes longer to wake a thread, which a longer pause must then vouch for. */
    USUAL_WAKE_UP_NS = 300000,
    CHANCE_FACTOR = 8,
    MOST_WAKE_UP_NS = 2000000,
    SLOW_CHANCE_FACTOR = 16,
};

static int by_end(gconstpointer a, gconstpointer b, gpointer end_ns) {
    return ORDER_COMPARE(((const int64_t *)end_ns)[*(const uint32_t *)a],
                         ((const int64_t *)end_ns)[*(const uint32_t *)b]);
}

/* A new array of uint32_t, in order of end. */
static GArray *list_host_functions(const struct model_ops *ops) {
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t op = 0; op < ops->count; op++)
        if (ops->kind[op] == OP_HOST_FUNCTION && ops->call[op] != MODEL_NONE)
            g_array_append_val(functions, op);
    g_array_sort_with_data(functions, by_end, ops->end_ns);
    return functions;
}

/* The pause before a call that waits for nothing itself, or 0 if it is too short to tell. */
static int64_t pause_before_ns(const struct graph *graph, uint32_t call) {
    const struct model_calls *calls = &graph->model->calls;
    uint32_t previous = graph->calls.previous[call];
    if (previous == MODEL_NONE || graph->calls.wait[call] != WAIT_NONE ||
        graph->calls.marks[call] & (MARK_NESTED | MARK_POLL) ||
        graph->is_bystander[calls->thread[call]])
        return 0;
    int64_t pause_ns = calls->start_ns[call] - calls->end_ns[previous];
    return pause_ns >= LEAST_GAP_NS ? pause_ns : 0;
}

/* The host function that ended just before the call, or MODEL_NONE. */
static uint32_t waker_of(const struct graph *graph, const GArray *functions, uint32_t call) {
    const struct model_ops *ops = &graph->model->ops;
    const uint32_t *listed = (const uint32_t *)functions->data;
    int64_t start_ns = graph->model->calls.start_ns[call];
    uint32_t past = ORDER_FIRST_WHERE(i, 0, functions->len, ops->end_ns[listed[i]] > start_ns);
    if (!past)
        return MODEL_NONE;
    uint32_t op = listed[past - 1];
    int64_t lag_ns = start_ns - ops->end_ns[op];
    int64_t factor = lag_ns < USUAL_WAKE_UP_NS ? CHANCE_FACTOR : SLOW_CHANCE_FACTOR;
    bool fits = lag_ns < MOST_WAKE_UP_NS && lag_ns * factor < pause_before_ns(graph, call) &&
                ops->call[op] < call;
    return fits ? op : MODEL_NONE;
}

void graph_infer_callback_waits(struct graph *graph) {
    const struct model_calls *calls = &graph->model->calls;
    g_autoptr(GArray) functions = list_host_functions(&graph->model->ops);
    if (!functions->len)
        return;
    g_autofree int32_t *majorities = g_new0(int32_t, graph->model->stacks->len + 1);
    for (uint32_t call = 0; call < calls->count; call++)
        if (pause_before_ns(graph, call))
            majorities[calls->stack[call] + 1] +=
                waker_of(graph, functions, call) == MODEL_NONE ? -1 : 1;
    for (uint32_t call = 0; call < calls->count; call++) {
        if (majorities[calls->stack[call] + 1] <= 0 || !pause_before_ns(graph, call))
            continue;
        graph->calls.awaited[call] = waker_of(graph, functions, call);
        if (graph->calls.awaited[call] != MODEL_NONE)
            graph->calls.wait[call] = WAIT_CALLBACK;
    }
}
