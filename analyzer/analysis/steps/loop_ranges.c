/* Finds the ranges that mark a loop's steps, as opposed to its phases, its layers or its epochs. */
#include "analysis/steps/loop.h"
#include "analysis/steps/range_names.h"
#include "base/interner.h"
#include "base/order.h"

#define MIN_RANGES 3          /* fewer are no loop */
#define MIN_SHARE_OF_LOOP 0.5 /* of the work in the loop that stacks or calls show */
#define WHOLE_STEP_SHARE 0.9  /* of the work from its first range to its last; a phase has less */
#define NAMED_STEP_SHARE 0.5  /* the same, if it is called a step */

/* XLA marks all that it does. Only the runs of compiled functions are the program's. */
#define XLA_RANGE "TSL:"
#define XLA_RUN "TSL:XlaModule:"
#define XLA_COMPILE "TSL:XlaCompile:"

/* NCCL marks each of its calls, whose kernels may take most of a waiting rank's time. */
#define NCCL_RANGE "NCCL:"

struct series_key {
    uint32_t lane, family;
};

/* The ranges of one family in one lane, without those that lie in another of them. */
struct series {
    uint32_t family, thread, count;
    int64_t end_ns;
    struct loop_tally inside;
    uint64_t first_work_ns, last_work_ns;
    uint64_t first_upload_ns, last_upload_ns;
};

struct search {
    const struct model *model;
    struct range_names names;
    GArray *series;
    uint32_t *series_of; /* by range; MODEL_NONE for one that is in none */
};

static struct series *series_at(const struct search *search, uint32_t index) {
    return &g_array_index(search->series, struct series, index);
}

static void group_ranges(struct search *search, const uint32_t *lanes) {
    struct interner keys;
    interner_init_keys(&keys, sizeof(struct series_key));
    int64_t compiling_until_ns = 0; /* the autotuner runs functions of its own meanwhile */
    for (uint32_t i = 0; i < search->model->ranges->len; i++) {
        const struct model_range *range = MODEL_AT(search->model, ranges, model_range, i);
        search->series_of[i] = MODEL_NONE;
        if (range->flags & (RANGE_FLAG_MARK | RANGE_FLAG_UNFINISHED))
            continue;
        const char *name = model_string(search->model, range->name);
        if (g_str_has_prefix(name, NCCL_RANGE))
            continue;
        if (g_str_has_prefix(name, XLA_COMPILE))
            compiling_until_ns = MAX(compiling_until_ns, range->end_ns);
        if (g_str_has_prefix(name, XLA_RANGE) &&
            (!g_str_has_prefix(name, XLA_RUN) || range->start_ns < compiling_until_ns))
            continue;
        struct series_key key = {lanes[range->thread], search->names.family[range->name]};
        uint32_t index = interner_add(&keys, &key);
        if (index == search->series->len) {
            struct series series = {key.family, range->thread, .end_ns = range->start_ns,
                                    .first_work_ns = UINT64_MAX, .first_upload_ns = UINT64_MAX};
            g_array_append_val(search->series, series);
        }
        struct series *series = series_at(search, index);
        if (range->start_ns >= series->end_ns) {
            search->series_of[i] = index;
            series->end_ns = range->end_ns;
            series->count++;
        }
    }
    interner_release(&keys);
}

/* What lies inside a series is the running tally at its ends, less that at its starts. */
static void add_edges(struct search *search, bool at_ends) {
    const struct model *model = search->model;
    uint32_t count = model->ranges->len;
    g_autofree int64_t *edge_ns = g_new(int64_t, count);
    for (uint32_t i = 0; i < count; i++) {
        const struct model_range *range = MODEL_AT(model, ranges, model_range, i);
        edge_ns[i] = at_ends ? range->end_ns : range->start_ns;
    }
    g_autofree uint32_t *order = order_by(edge_ns, NULL, count);
    struct loop_tally tally = {0};
    uint64_t sign = at_ends ? 1 : -1;
    for (uint32_t i = 0, call = 0; i < count; i++) {
        if (search->series_of[order[i]] == MODEL_NONE)
            continue;
        for (; call < model->calls.count && model->calls.start_ns[call] < edge_ns[order[i]]; call++)
            if (loop_counts_call(model, call))
                loop_tally_call(&tally, model, call);
        struct series *series = series_at(search, search->series_of[order[i]]);
        if (at_ends) {
            series->last_work_ns = tally.work_ns;
            series->last_upload_ns = tally.upload_ns;
        } else {
            series->first_work_ns = MIN(series->first_work_ns, tally.work_ns);
            series->first_upload_ns = MIN(series->first_upload_ns, tally.upload_ns);
        }
        series->inside.upload_ns += sign * tally.upload_ns;
        series->inside.work_ns += sign * tally.work_ns;
        series->inside.waits += sign * tally.waits;
        series->inside.inputs += sign * tally.inputs;
    }
}

static struct loop_level level_of(const struct search *search, uint32_t index) {
    const struct series *series = series_at(search, index);
    double most = LOOP_MAJORITY_SHARE * series->count;
    return (struct loop_level){index, series->count, series->inside.work_ns,
                               (double)series->inside.waits >= most,
                               (double)series->inside.inputs >= most};
}

static const char *name_of(const struct search *search, uint32_t index) {
    return range_names_family(&search->names, series_at(search, index)->family);
}

/* Of the work from the series' first range to its last. */
static double share_inside(const struct series *series) {
    return (double)series->inside.work_ns / (double)(series->last_work_ns - series->first_work_ns);
}

static uint32_t choose_series(const struct search *search, const struct loop *unmarked) {
    static const char *const step_words[] = {"step", "iter", "token", NULL};
    g_autoptr(GArray) named = ARRAY_NEW(struct loop_level);
    g_autoptr(GArray) others = ARRAY_NEW(struct loop_level);
    for (uint32_t index = 0; index < search->series->len; index++) {
        const char *name = name_of(search, index);
        struct loop_level level = level_of(search, index);
        if (g_str_equal(name, "ProfilerStep") && level.work_ns)
            return index;
        if (level.count < MIN_RANGES || !level.work_ns || g_str_has_prefix(name, XLA_RUN) ||
            (double)level.work_ns < MIN_SHARE_OF_LOOP * (double)unmarked->level.work_ns)
            continue;
        double share = share_inside(series_at(search, index));
        bool is_finer = unmarked->steps && level.count / 2 >= unmarked->level.count;
        bool is_coarser = (unmarked->level.waits || unmarked->source >= STEPS_BY_MODEL) &&
                          unmarked->level.count / 2 >= level.count;
        if (range_name_mentions(name, step_words) && share >= NAMED_STEP_SHARE)
            g_array_append_val(named, level);
        else if (share >= WHOLE_STEP_SHARE && !is_finer && !is_coarser)
            g_array_append_val(others, level);
    }
    const struct loop_level *chosen = loop_choose(named->len ? named : others);
    return chosen ? chosen->id : MODEL_NONE;
}

/* The same for a compiled function, whose arguments are uploaded before its range begins. */
static double share_with_arguments(const struct series *series) {
    struct series widened = *series;
    widened.inside.work_ns +=
        series->last_upload_ns - series->first_upload_ns - series->inside.upload_ns;
    return share_inside(&widened);
}

/* The compiled function that does most of the work, unless the stacks show its loop as well. */
static uint32_t choose_function(const struct search *search, const struct loop *unmarked) {
    const struct series *best = NULL;
    uint64_t total_ns = 0;
    for (uint32_t index = 0; index < search->series->len; index++) {
        const struct series *series = series_at(search, index);
        if (!g_str_has_prefix(name_of(search, index), XLA_RUN))
            continue;
        total_ns += series->inside.work_ns;
        best = !best || series->inside.work_ns > best->inside.work_ns ? series : best;
    }
    if (!best || best->count < MIN_RANGES || !best->inside.work_ns ||
        (double)best->inside.work_ns < loop_min_share(best->count) * (double)total_ns ||
        share_with_arguments(best) < NAMED_STEP_SHARE ||
        (unmarked->steps && unmarked->source != STEPS_BY_CALLS &&
         !loop_is_hidden_from(unmarked, best->count)))
        return MODEL_NONE;
    return (uint32_t)(best - series_at(search, 0));
}

static struct loop loop_of(const struct search *search, uint32_t index) {
    const struct series *series = series_at(search, index);
    GArray *steps = g_array_sized_new(false, false, sizeof(struct step), series->count);
    for (uint32_t i = 0; i < search->model->ranges->len; i++) {
        const struct model_range *range = MODEL_AT(search->model, ranges, model_range, i);
        struct step step = {range->start_ns, range->end_ns};
        if (search->series_of[i] == index)
            g_array_append_val(steps, step);
    }
    return (struct loop){steps, level_of(search, index), series->thread, MODEL_NONE};
}

/* A function's run is only the GPU's part of a step, which began when the run before it ended. */
static void widen_to_whole_steps(struct loop *loop, const struct model *model) {
    struct step *steps = (struct step *)loop->steps->data, *last = steps + loop->steps->len - 1;
    for (struct step *step = steps + 1; step <= last; step++)
        step->start_ns = step[-1].end_ns;
    const struct model_calls *calls = &model->calls;
    uint32_t past = ORDER_FIRST_WHERE(i, 0, calls->count, calls->start_ns[i] >= last->end_ns);
    for (uint32_t call = past; call-- > 0 && loop->last_call == MODEL_NONE;)
        if (calls->thread[call] == loop->thread && call_kind_issues_work(calls->kind[call]))
            loop->last_call = call;
}

struct loop loop_from_ranges(const struct model *model, const uint32_t *lanes,
                             const struct loop *unmarked) {
    g_autofree uint32_t *series_of = g_new(uint32_t, model->ranges->len);
    g_autoptr(GArray) series = ARRAY_NEW(struct series);
    struct search search = {model, .series = series, .series_of = series_of};
    range_names_init(&search.names, model);
    group_ranges(&search, lanes);
    add_edges(&search, false);
    add_edges(&search, true);
    uint32_t chosen = choose_series(&search, unmarked);
    struct loop loop = {0};
    if (chosen != MODEL_NONE) {
        loop = loop_of(&search, chosen);
        loop.source = STEPS_BY_RANGE;
        loop.range_name = g_strdup(name_of(&search, chosen));
    } else if ((chosen = choose_function(&search, unmarked)) != MODEL_NONE) {
        loop = loop_of(&search, chosen);
        loop.source = STEPS_BY_MODEL;
        widen_to_whole_steps(&loop, model);
    }
    range_names_release(&search.names);
    return loop;
}
