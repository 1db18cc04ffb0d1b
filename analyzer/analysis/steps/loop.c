#include "analysis/steps/loop.h"

enum {
    ISSUE_MAX_NS = 20000,   /* a call that takes longer is waiting or setting up */
    BATCHES_PER_EPOCH = 16, /* fewer uploads between two waits are the chunks of one step */
    MORE_THAN_LAYERS = 128, /* more iterations between two waits are steps, not a model's layers */
};

bool loop_counts_call(const struct model *model, uint32_t call) {
    return call >= model->earlier_call_count &&
           !(model->calls.flags[call] & (CALL_FLAG_NESTED | CALL_FLAG_CAPTURED)) &&
           model->calls.kind[call] != CALL_OTHER &&
           !call_has(model, call, TRAIT_POLLS | TRAIT_LOADS_CODE);
}

bool loop_call_waits(const struct model *model, uint32_t call) {
    if (call_has(model, call, TRAIT_LAUNCHES)) /* most calls, so they get a short cut */
        return false;
    enum wait wait = call_wait(model, call, false, false);
    /* An async upload blocks only until it is staged, which says nothing about the loop. */
    return wait_is_explicit(wait) || wait == WAIT_OWN_END || model->calls.kind[call] == CALL_MPI ||
           (wait == WAIT_OWN_START && !(model->calls.flags[call] & CALL_FLAG_ASYNC));
}

void loop_tally_call(struct loop_tally *tally, const struct model *model, uint32_t call) {
    enum call_kind kind = model->calls.kind[call];
    tally->waits += loop_call_waits(model, call);
    if (!call_kind_issues_work(kind))
        return;
    tally->issues++;
    tally->launches += call_has(model, call, TRAIT_LAUNCHES);
    bool uploads = kind == CALL_COPY && memory_is_host(model_call_args(model, call)->source);
    tally->inputs += kind == CALL_GRAPH_LAUNCH || uploads;
    uint64_t work_ns = CLAMP(model_call_ns(model, call), 1, ISSUE_MAX_NS);
    for (uint32_t op = model->calls.first_op[call]; op != MODEL_NONE; op = model->ops.next_op[op])
        work_ns += model_op_ns(model, op);
    tally->work_ns += work_ns;
    tally->upload_ns += uploads ? work_ns : 0;
}

uint32_t *loop_lanes(const struct model *model) {
    uint32_t thread_count = model->threads->len;
    g_autofree uint32_t *last_call = g_new0(uint32_t, thread_count);
    for (uint32_t call = 0; call < model->calls.count; call++)
        last_call[model->calls.thread[call]] = call;

    uint32_t *lanes = g_new(uint32_t, thread_count);
    for (uint32_t thread = 0; thread < thread_count; thread++)
        lanes[thread] = MODEL_NONE;
    g_autofree uint32_t *free_lanes = g_new(uint32_t, thread_count);
    uint32_t free_count = 0, lane_count = 0;
    for (uint32_t call = 0; call < model->calls.count; call++) {
        uint32_t thread = model->calls.thread[call];
        if (lanes[thread] == MODEL_NONE)
            lanes[thread] = free_count ? free_lanes[--free_count] : lane_count++;
        if (call == last_call[thread])
            free_lanes[free_count++] = lanes[thread];
    }
    for (uint32_t thread = 0; thread < thread_count; thread++)
        if (lanes[thread] == MODEL_NONE)
            lanes[thread] = lane_count++;
    return lanes;
}

/* Makes level the inner of itself and *best. */
static void keep_inner(const struct loop_level **best, const struct loop_level *level) {
    if (!*best || level->count > (*best)->count)
        *best = level;
}

/*
 * Epochs hold steps, which hold layers; requests hold tokens, which hold layers. A step is where
 * the host deals with the GPU: the innermost level that waits for it or runs a backward pass, or
 * else that feeds it.
 */
const struct loop_level *loop_choose(const GArray *levels) {
    const struct loop_level *all = (const struct loop_level *)levels->data;
    const struct loop_level *innermost = NULL, *outermost = NULL, *waiting = NULL, *fed = NULL;
    for (const struct loop_level *level = all; level < all + levels->len; level++) {
        keep_inner(&innermost, level);
        if (level->count < LOOP_FEW_STEPS)
            continue;
        if (!outermost || level->count < outermost->count)
            outermost = level;
        if (level->waits || level->hands_off)
            keep_inner(&waiting, level);
        if (level->takes_input)
            keep_inner(&fed, level);
    }
    if (!outermost)
        return innermost;
    const struct loop_level *chosen = waiting ? waiting : outermost;
    if (fed && (!waiting || fed->count / waiting->count >= BATCHES_PER_EPOCH))
        chosen = fed;

    const struct loop_level *next = NULL;
    for (const struct loop_level *level = all; level < all + levels->len; level++)
        if (level->count / chosen->count >= 2 && (!next || level->count < next->count))
            next = level;
    return next && next->count / chosen->count > MORE_THAN_LAYERS ? next : chosen;
}
