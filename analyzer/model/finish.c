/* Turns the rows that a reader added into the sorted, joined model of model.h. */
#include "base/order.h"
#include "model/internal.h"

void model_sort_calls(struct model_calls *calls) {
    if (order_holds(calls->start_ns, calls->end_ns, calls->count))
        return;
    g_autofree uint32_t *order = order_by(calls->start_ns, calls->end_ns, calls->count);
#define X(column) {calls->column, sizeof *calls->column},
    const struct order_column columns[] = {CALL_COLUMNS(X)};
#undef X
    order_apply(order, calls->count, columns, G_N_ELEMENTS(columns));
}

static void sort_ops(struct model_ops *ops) {
    if (order_holds(ops->start_ns, NULL, ops->count))
        return;
    g_autofree uint32_t *order = order_by(ops->start_ns, NULL, ops->count);
#define X(column) {ops->column, sizeof *ops->column},
    const struct order_column columns[] = {OP_COLUMNS(X)};
#undef X
    order_apply(order, ops->count, columns, G_N_ELEMENTS(columns));
}

/* Sorts rows by the time that they begin with; with an end after it, the enclosing row first. */
static void sort_table(GArray *table, bool has_end) {
    g_autofree int64_t *start_ns = g_new(int64_t, table->len);
    g_autofree int64_t *end_ns = g_new(int64_t, table->len);
    for (uint32_t i = 0; i < table->len; i++) {
        start_ns[i] = track_row(table, i)->start_ns;
        end_ns[i] = has_end ? track_row(table, i)->end_ns : 0;
    }
    size_t row_bytes = g_array_get_element_size(table);
    g_autofree uint32_t *order = order_by(start_ns, end_ns, table->len);
    order_apply(order, table->len, &(struct order_column){table->data, row_bytes}, 1);
}

static bool lies_in(const struct model_calls *calls, uint32_t call, uint32_t outer) {
    if (calls->flags[call] & CALL_FLAG_NESTED)
        return calls->start_ns[call] <= calls->end_ns[outer] ||
               calls->flags[outer] & CALL_FLAG_UNFINISHED;
    /* A coarse clock gives a short call the same start as the call after it. */
    if (calls->end_ns[call] == calls->start_ns[outer])
        return false;
    return calls->start_ns[call] < calls->end_ns[outer] &&
           calls->end_ns[call] <= calls->end_ns[outer];
}

/* Also unmarks a call whose enclosing call is not in the model. */
static void mark_nested_calls(struct model *model) {
    struct model_calls *calls = &model->calls;
    g_autofree uint32_t *outer_plus_one = g_new0(uint32_t, model->threads->len);
    for (uint32_t call = 0; call < calls->count; call++) {
        uint32_t outer = outer_plus_one[calls->thread[call]] - 1;
        if (outer != MODEL_NONE && lies_in(calls, call, outer)) {
            calls->flags[call] |= CALL_FLAG_NESTED;
            calls->end_ns[outer] = MAX(calls->end_ns[outer], calls->end_ns[call]);
        } else {
            calls->flags[call] &= ~CALL_FLAG_NESTED;
            outer_plus_one[calls->thread[call]] = call + 1;
        }
    }
}

void model_join(struct model *model) {
    if (model->builder->joined)
        return;
    model->builder->joined = true;
    model_sort_calls(&model->calls);
    sort_ops(&model->ops);
    FOR_EACH_TRACK(kind)
        sort_table(track_table(model, kind), true);
    mark_nested_calls(model);
    for (uint32_t call = 0; call < model->earlier_call_count; call++)
        model->calls.start_ns[call] = ++model->calls.end_ns[call];
    join_to_calls(model);
}

/* Whether the call's arguments lack something that its operation knows. */
static bool args_are_lacking(const struct call_args *args, enum call_kind kind) {
    if (kind == CALL_LAUNCH)
        return !args->symbol || !args->grid[0];
    return !args->bytes || (kind == CALL_COPY && (!args->source || !args->destination));
}

static uint32_t completed_args(struct model *model, uint32_t call) {
    struct call_args args = *model_call_args(model, call);
    uint32_t first_op = model->calls.first_op[call];
    const struct op_detail *detail = model_op_detail(model, first_op);
    if (model->calls.kind[call] == CALL_LAUNCH) {
        args.symbol = args.symbol ? args.symbol : detail->name;
        if (!args.grid[0]) {
            memcpy(args.grid, detail->grid, sizeof args.grid);
            memcpy(args.block, detail->block, sizeof args.block);
            args.bytes = detail->dynamic_shared_bytes;
        }
    } else {
        args.source = args.source ? args.source : detail->source;
        args.destination = args.destination ? args.destination : detail->destination;
        if (!args.bytes)
            for (uint32_t op = first_op; op != MODEL_NONE; op = model->ops.next_op[op])
                args.bytes += model_op_detail(model, op)->bytes;
    }
    return interner_add(&model->builder->args, &args);
}

static void complete_calls(struct model *model) {
    struct model_calls *calls = &model->calls;
    /* A loop makes the same call again and again, so the last answer usually serves. */
    uint32_t last_args = MODEL_NONE, last_detail = MODEL_NONE, last_answer = 0;
    for (uint32_t call = 0; call < calls->count; call++) {
        uint32_t op = calls->first_op[call];
        enum call_kind kind = calls->kind[call];
        if (op == MODEL_NONE || !call_kind_issues_work(kind))
            continue;
        if (calls->stream[call] == MODEL_NONE)
            calls->stream[call] = model->ops.stream[op];
        if (kind == CALL_GRAPH_LAUNCH || kind == CALL_HOST_FUNCTION ||
            !args_are_lacking(model_call_args(model, call), kind))
            continue;
        if (kind != CALL_LAUNCH) {
            calls->args[call] = completed_args(model, call);
            continue;
        }
        if (calls->args[call] != last_args || model->ops.detail[op] != last_detail) {
            last_args = calls->args[call];
            last_detail = model->ops.detail[op];
            last_answer = completed_args(model, call);
        }
        calls->args[call] = last_answer;
    }
}

/*
 * Once a module is unloaded, CUPTI may give a later kernel the name of one that had its handle. A
 * launch whose arguments were read has its name from the driver.
 */
static void rename_kernels(struct model *model) {
    const struct model_calls *calls = &model->calls;
    for (uint32_t call = 0; call < calls->count; call++) {
        uint32_t op = calls->first_op[call];
        if (calls->kind[call] != CALL_LAUNCH || op == MODEL_NONE || !calls->accesses[call])
            continue;
        const struct call_args *args = model_call_args(model, call);
        const struct op_detail *stated = model_op_detail(model, op);
        if (args->symbol == stated->name || model->ops.kind[op] != OP_KERNEL ||
            memcmp(args->grid, stated->grid, sizeof args->grid) != 0 ||
            memcmp(args->block, stated->block, sizeof args->block) != 0)
            continue;
        struct op_detail detail = *stated;
        detail.name = args->symbol;
        model->ops.detail[op] = interner_add(&model->builder->details, &detail);
    }
}

static int64_t last_event_end_ns(const struct model *model) {
    int64_t end_ns = MAX(model->start_ns, model->end_ns);
    for (uint32_t call = 0; call < model->calls.count; call++)
        end_ns = MAX(end_ns, model->calls.end_ns[call]);
    for (uint32_t op = 0; op < model->ops.count; op++)
        end_ns = MAX(end_ns, model->ops.end_ns[op]);
    FOR_EACH_TRACK(kind) {
        const GArray *table = track_table(model, kind);
        for (uint32_t i = 0; kind->extends_run && i < table->len; i++)
            end_ns = MAX(end_ns, track_row(table, i)->end_ns);
    }
    return end_ns;
}

void model_close_gaps(struct model *model) {
    ARRAY_EACH(struct model_gap, gap, model->gaps) {
        gap->start_ns = CLAMP(gap->start_ns, model->start_ns, model->end_ns);
        gap->end_ns = CLAMP(gap->end_ns, gap->start_ns, model->end_ns);
    }
}

void model_finish(struct model *model) {
    model_join(model);
    complete_calls(model);
    rename_kernels(model);
    sort_table(model->gaps, true); /* a reader may add these after the join */
    capture_mark_calls(model, model->streams->len);
    for (uint32_t stream = 0; stream < model->streams->len; stream++)
        model->context_count = MAX(model->context_count, model_stream(model, stream)->context + 1);
    accesses_finish(model);
    join_conditional_bodies(model);
    sort_table(model->allocations, false);
    sampled_finish(model);
    model->end_ns = last_event_end_ns(model);
    model_close_gaps(model);
    g_clear_pointer(&model->builder, model_builder_free);
}
