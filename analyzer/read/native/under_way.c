/*
 * Calls that were under way as CUPTI was switched. One that began before its callbacks came on has
 * no correlation, yet its work may get a record. Ids rise from call to call, so the work's id says
 * where in its stream the call must lie.
 */
#include "base/order.h"
#include "model/internal.h"
#include "read/native/load.h"

/* Of a stream's calls with no id between two that have one, the last to return. */
struct idless_call {
    uint32_t stream, call;
    uint32_t id_before, id_after;
};

static int by_stream_and_id(const void *left, const void *right) {
    const struct idless_call *a = left, *b = right;
    return ORDER_COMPARE(a->stream, b->stream) ?: ORDER_COMPARE(a->id_after, b->id_after);
}

static GArray *list_idless_calls(const struct model *model) {
    const struct model_calls *calls = &model->calls;
    GArray *list = ARRAY_NEW(struct idless_call);
    g_autofree uint32_t *last_ids = g_new0(uint32_t, model->streams->len);
    g_autofree uint32_t *open_plus_one = g_new0(uint32_t, model->streams->len);
    for (uint32_t call = 0; call < calls->count; call++) {
        uint32_t stream = calls->stream[call], id = calls->correlation[call];
        if (stream == MODEL_NONE || !call_kind_issues_work(calls->kind[call]) ||
            calls->result[call] || (!id && !(calls->flags[call] & CALL_FLAG_NO_GPU_TIMING)))
            continue;
        struct idless_call *open = open_plus_one[stream] ? &g_array_index(list, struct idless_call,
                                                                          open_plus_one[stream] - 1)
                                                         : NULL;
        if (id) {
            if (open)
                open->id_after = id;
            last_ids[stream] = id;
            open_plus_one[stream] = 0;
        } else if (!open) {
            struct idless_call first = {stream, call, last_ids[stream], UINT32_MAX};
            open_plus_one[stream] = g_array_append_val(list, first)->len;
        } else if (calls->end_ns[call] >= calls->end_ns[open->call]) {
            open->call = call;
        }
    }
    g_array_sort(list, by_stream_and_id);
    return list;
}

static bool can_have_issued(const struct model *model, uint32_t call, uint32_t op) {
    const struct op_detail *detail = model_op_detail(model, op);
    return model->calls.kind[call] == op_kind_issuer(model->ops.kind[op]) && !detail->graph &&
           model->calls.start_ns[call] <= model->ops.start_ns[op] &&
           (model->ops.kind[op] != OP_KERNEL ||
            model_call_args(model, call)->symbol == detail->name);
}

static uint32_t find_call(const struct model *model, const GArray *list,
                          const struct model_orphan *orphan) {
    const struct idless_call *all = (const void *)list->data;
    struct idless_call key = {model->ops.stream[orphan->op], .id_after = orphan->correlation};
    size_t at = ORDER_FIRST_WHERE(i, 0, list->len, by_stream_and_id(&all[i], &key) > 0);
    bool fits = at < list->len && all[at].stream == key.stream &&
                all[at].id_before < orphan->correlation &&
                can_have_issued(model, all[at].call, orphan->op);
    return fits ? all[at].call : MODEL_NONE;
}

void native_tie_calls_under_way(struct model *model) {
    if (!model->orphans->len)
        return;
    g_autoptr(GArray) list = list_idless_calls(model);
    bool has_tied = false;
    /* A later orphan takes the place of an earlier one, as the call is the last to return. */
    ARRAY_EACH(const struct model_orphan, orphan, model->orphans) {
        uint32_t call = find_call(model, list, orphan);
        if (call != MODEL_NONE) {
            model->calls.correlation[call] = orphan->correlation;
            has_tied = true;
        }
    }
    if (has_tied) {
        g_autofree uint32_t *correlation_of_op = join_op_correlations(model);
        join_again(model, correlation_of_op);
    }
}

void native_excuse_calls_across_gaps(struct model *model) {
    struct model_calls *calls = &model->calls;
    const struct model_gap *gaps = (const void *)model->gaps->data;
    guint count = model->gaps->len;
    for (uint32_t call = 0; count && call < calls->count; call++) {
        if (!call_kind_issues_work(calls->kind[call]) || calls->first_op[call] != MODEL_NONE)
            continue;
        size_t next = ORDER_FIRST_WHERE(i, 0, count, gaps[i].start_ns >= calls->start_ns[call]);
        if (next < count && gaps[next].end_ns <= calls->end_ns[call])
            calls->flags[call] |= CALL_FLAG_NO_GPU_TIMING;
    }
}
