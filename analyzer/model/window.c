/* Moves a model's time origin, and cuts it down to a window. */
#include "model/internal.h"

/* Any kind of event's times, whether they lie in columns or in rows. */
struct time_columns {
    int64_t *start_ns, *end_ns;
    size_t count, stride;
};

static struct time_columns table_times(GArray *table) {
    int64_t *times = (int64_t *)table->data;
    return (struct time_columns){times, times ? times + 1 : NULL, table->len,
                                 g_array_get_element_size(table) / sizeof *times};
}

int64_t model_start_at_first_event(struct model *model) {
    struct time_columns all[] = {
        {model->calls.start_ns, model->calls.end_ns, model->calls.count, 1},
        {model->ops.start_ns, model->ops.end_ns, model->ops.count, 1},
#define X(table, type) table_times(model->table),
        TIMED_TABLES(X)
#undef X
    };
    int64_t first_ns = INT64_MAX;
    for (struct time_columns *times = all; times < all + G_N_ELEMENTS(all); times++)
        for (size_t i = 0; i < times->count; i++)
            first_ns = MIN(first_ns, times->start_ns[i * times->stride]);
    if (first_ns == INT64_MAX)
        return 0;
    for (struct time_columns *times = all; times < all + G_N_ELEMENTS(all); times++) {
        for (size_t i = 0; i < times->count; i++) {
            times->start_ns[i * times->stride] -= first_ns;
            times->end_ns[i * times->stride] -= first_ns;
        }
    }
    for (uint32_t i = 0; i < model->allocations->len; i++)
        MODEL_AT(model, allocations, model_allocation, i)->time_ns -= first_ns;
    return first_ns;
}

static bool crop_event(const struct model_window *window, int64_t *start_ns, int64_t *end_ns) {
    if (!model_window_overlaps(window, *start_ns, *end_ns))
        return false;
    if (!window->whole_events) {
        *start_ns = MAX(*start_ns, window->from_ns);
        *end_ns = MIN(*end_ns, window->to_ns);
    }
    return true;
}

static void crop_calls(struct model_calls *calls, const struct model_window *window) {
    uint32_t kept = 0;
    for (uint32_t call = 0; call < calls->count; call++) {
        if (!crop_event(window, &calls->start_ns[call], &calls->end_ns[call]))
            continue;
#define X(column) calls->column[kept] = calls->column[call];
        CALL_COLUMNS(X)
#undef X
        kept++;
    }
    calls->count = kept;
}

static void crop_ops(struct model_ops *ops, const struct model_window *window) {
    uint32_t kept = 0;
    for (uint32_t op = 0; op < ops->count; op++) {
        if (!crop_event(window, &ops->start_ns[op], &ops->end_ns[op]))
            continue;
#define X(column) ops->column[kept] = ops->column[op];
        OP_COLUMNS(X)
#undef X
        kept++;
    }
    ops->count = kept;
}

static void crop_table(GArray *table, const struct model_window *window) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < table->len; i++) {
        int64_t *row = timed_row(table, i);
        if (crop_event(window, &row[0], &row[1]))
            memmove(timed_row(table, kept++), row, g_array_get_element_size(table));
    }
    g_array_set_size(table, kept);
}

void model_crop(struct model *model, const struct model_window *window) {
    if (model->builder->cropped || (window->from_ns <= 0 && window->to_ns == INT64_MAX))
        return;
    model->builder->cropped = true;
    model->health.is_window = true;
    model->start_ns = MAX(model->start_ns, window->from_ns);
    if (window->from_ns > 0)
        model->features &= ~MODEL_HAS_PROCESS_START;
    crop_calls(&model->calls, window);
    crop_ops(&model->ops, window);
#define X(table, type) crop_table(model->table, window);
    TIMED_TABLES(X)
#undef X
}
