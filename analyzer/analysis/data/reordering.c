/* Follows the program as it was and as the fix would have it, side by side. */
#include "analysis/data/reordering.h"

#include "analysis/data/causality.h"

#define MAX_HOST_USES 64 /* that are followed at once; it bounds the cost of a wait */

/* Work on memory that the host can read or write, which the host has yet to wait for. */
struct host_use {
    uint32_t call, buffer;
    bool is_reused;
};

struct comparison {
    const struct graph *graph;
    const struct model *model;
    const struct footprints *footprints;
    struct causality *before, *after;
    struct reordering *result;
    uint8_t *is_reused;   /* by call: its host memory later holds something else */
    uint32_t *last_waits; /* by stream: the host's last wait for that stream alone */
    struct host_use host_uses[MAX_HOST_USES];
    uint32_t host_use_count;
};

static const struct touch *host_touch(const struct comparison *comparison, uint32_t call) {
    uint32_t op = comparison->model->calls.first_op[call];
    if (op == MODEL_NONE)
        return NULL;
    FOR_EACH_TOUCH(index, footprint_of(comparison->footprints, op)) {
        const struct touch *touch = touch_at(comparison->footprints, index);
        if (touch->flags & (TOUCH_IS_EXACT | TOUCH_MAY_WRITE) &&
            buffer_is_shared_with_host(model_buffer(comparison->model, touch->access->buffer)))
            return touch;
    }
    return NULL;
}

static bool has_other_content(const struct model *model, uint32_t call, uint32_t later) {
    const struct model_content *first = model_content(model, call),
                               *second = model_content(model, later);
    return first && second && first->hash != second->hash;
}

static void survey_host(struct comparison *comparison) {
    const struct graph *graph = comparison->graph;
    const struct model *model = comparison->model;
    g_autoptr(GHashTable) last_copies = g_hash_table_new(NULL, NULL); /* by address, plus one */
    g_autofree uint32_t *event_streams = g_new0(uint32_t, graph->event_count); /* plus one */
    for (uint32_t call = 0; call < model->calls.count; call++) {
        uint32_t stream = graph_call_stream(graph, call);
        if (model->calls.kind[call] == CALL_EVENT_RECORD)
            event_streams[graph_event(graph, call)] = stream + 1;
        else if (graph->calls.wait[call] == WAIT_EVENT)
            stream = event_streams[graph_event(graph, call)] - 1;
        if (stream != MODEL_NONE &&
            (graph->calls.wait[call] == WAIT_EVENT || graph->calls.wait[call] == WAIT_STREAM))
            comparison->last_waits[stream] = call;
        const struct touch *touch =
            model->calls.kind[call] == CALL_COPY ? host_touch(comparison, call) : NULL;
        if (!touch)
            continue;
        gsize address = model_access_address(model, touch->access);
        uint32_t last = (uint32_t)table_get(last_copies, address) - 1;
        if (last != MODEL_NONE)
            comparison->is_reused[last] =
                touch->flags & TOUCH_WRITES || has_other_content(model, last, call);
        table_set(last_copies, address, call + 1);
    }
}

static void note_loss(const struct model *model, struct lost_order *lost, uint32_t call,
                      struct dependency dependency) {
    const uint32_t *stacks = model->calls.stack;
    if (lost->later == MODEL_NONE)
        *lost = (struct lost_order){call, dependency};
    lost->has_other_lines |= stacks[call] != stacks[lost->later] ||
                             stacks[dependency.earlier] != stacks[lost->dependency.earlier];
}

/* Work that the fix itself moves takes its wait along. An unchanged source needs no wait. */
static void follow_host_use(struct comparison *comparison, uint32_t call) {
    const struct touch *touch = host_touch(comparison, call);
    if (!touch || causality_changes(comparison->after, call) ||
        !(touch->flags & TOUCH_MAY_WRITE || comparison->is_reused[call]) ||
        comparison->host_use_count == MAX_HOST_USES)
        return;
    comparison->host_uses[comparison->host_use_count++] =
        (struct host_use){call, touch->access->buffer, comparison->is_reused[call]};
}

/* A program that goes on to wait for the stream itself did not count on this wait. */
static void compare_host_waits(struct comparison *comparison, uint32_t call) {
    struct reordering *result = comparison->result;
    uint32_t kept_count = 0;
    for (uint32_t i = 0; i < comparison->host_use_count; i++) {
        struct host_use use = comparison->host_uses[i];
        if (causality_of_host(comparison->before, use.call) == IS_UNORDERED) {
            comparison->host_uses[kept_count++] = use;
            continue;
        }
        if (causality_of_host(comparison->after, use.call) == PRECEDES ||
            comparison->last_waits[graph_call_stream(comparison->graph, use.call)] > call)
            continue;
        if (use.is_reused && !result->host_reuses_memory)
            result->host.later = MODEL_NONE;
        result->host_reuses_memory |= use.is_reused;
        note_loss(comparison->model, &result->host, call,
                  (struct dependency){use.call, use.buffer, TIE_POSSIBLE});
    }
    comparison->host_use_count = kept_count;
}

/* Another fix may remove the host's wait, so work that this one moves must not rest on it. */
static bool rests_on_host(const struct comparison *comparison, uint32_t earlier, uint32_t call) {
    return causality_of_host(comparison->after, earlier) == PRECEDES &&
           (causality_changes(comparison->after, call) ||
            causality_changes(comparison->after, earlier));
}

static bool is_round_trip(const struct comparison *comparison, uint32_t call,
                          struct dependency dependency) {
    const struct touch *touch = dependency.tie == TIE_SHARED ? host_touch(comparison, call) : NULL;
    return touch && touch->access->buffer == dependency.buffer && !(touch->flags & TOUCH_MAY_WRITE);
}

static void compare_pair(struct comparison *comparison, uint32_t call, struct dependency dependency,
                         enum tie weakest) {
    uint32_t earlier = dependency.earlier;
    if (causality_of_work(comparison->before, earlier) == IS_UNORDERED)
        return;
    bool is_lost = causality_of_work(comparison->after, earlier) != PRECEDES;
    if (is_lost)
        note_loss(comparison->model, &comparison->result->lost[dependency.tie], call, dependency);
    if (is_lost && is_round_trip(comparison, call, dependency))
        note_loss(comparison->model, &comparison->result->round_trip, call, dependency);
    if (dependency.tie < weakest || !(is_lost || rests_on_host(comparison, earlier, call)))
        return;
    causality_add_wait(comparison->after, earlier);
    replay_edits_add(comparison->result->waits, call, CHANGE_AFTER, earlier);
}

/* The strongest ties come first, since their waits may keep weaker ones in order too. */
static void compare_work(struct comparison *comparison, const struct dependencies *dependencies,
                         uint32_t call, enum tie weakest) {
    for (int tie = TIE_COUNT; tie-- > 0;)
        FOR_EACH_DEPENDENCY(dependency, dependencies, call)
            if (dependency->tie == tie)
                compare_pair(comparison, call, *dependency, weakest);
}

static bool has_blanks(const struct footprints *footprints, const GArray *edits) {
    const struct model *model = footprints->model;
    uint32_t first = MODEL_NONE, last = 0;
    ARRAY_EACH(const struct replay_edit, edit, edits) {
        first = MIN(first, edit->call);
        last = MAX(last, edit->call);
    }
    for (uint32_t call = first; call <= last; call++)
        if (model->calls.first_op[call] != MODEL_NONE &&
            footprint_of(footprints, model->calls.first_op[call])->flags & FOOTPRINT_IS_BLANK)
            return true;
    return false;
}

struct reordering reordering_find(const struct graph *graph, const struct footprints *footprints,
                                  const struct dependencies *dependencies, GArray *edits,
                                  enum tie weakest) {
    const struct model *model = graph->model;
    struct reordering result = {ARRAY_NEW(struct replay_edit), .host.later = MODEL_NONE,
                                .round_trip.later = MODEL_NONE,
                                .has_blanks = has_blanks(footprints, edits)};
    for (int tie = 0; tie < TIE_COUNT; tie++)
        result.lost[tie].later = MODEL_NONE;
    g_autoptr(GPtrArray) fixes = g_ptr_array_new();
    g_ptr_array_add(fixes, edits);
    g_autofree uint8_t *is_reused = g_new0(uint8_t, model->calls.count);
    g_autofree uint32_t *last_waits = g_new0(uint32_t, model->streams->len);
    struct comparison comparison = {graph,
                                    model,
                                    footprints,
                                    causality_new(graph, NULL, NULL),
                                    causality_new(graph, fixes, NULL),
                                    &result,
                                    is_reused,
                                    last_waits};
    survey_host(&comparison);
    for (uint32_t call = 0; call < model->calls.count; call++) {
        enum wait wait = causality_follow(comparison.before, call);
        causality_follow(comparison.after, call);
        compare_work(&comparison, dependencies, call, weakest);
        follow_host_use(&comparison, call);
        if (wait != WAIT_NONE)
            compare_host_waits(&comparison, call);
    }
    causality_free(comparison.before);
    causality_free(comparison.after);
    return result;
}

void reordering_release(struct reordering *reordering) {
    g_array_unref(reordering->waits);
}
