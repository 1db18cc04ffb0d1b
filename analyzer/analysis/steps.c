#include "analysis/steps.h"

#include "analysis/idle.h"
#include "analysis/loop.h"
#include "model/order.h"

enum {
    WARMUP_REACH = 3,           /* a compiler may let the first step pass and work on the next */
    SLOW_MIN_EXTRA_NS = 200000, /* less is the scheduler's jitter */
};

#define SLOW_FACTOR 1.5

/* Each step's done_ns becomes the end of the last operation that it issued, or 0. */
static void find_gpu_ends(struct steps *steps, const struct model *model) {
    const struct model_calls *calls = &model->calls;
    for (uint32_t call = 0, index = 0; call < calls->count; call++) {
        while (index < steps->count && steps->step[index].end_ns <= calls->start_ns[call])
            index++;
        if (index == steps->count)
            return;
        struct step *step = &steps->step[index];
        if (calls->start_ns[call] < step->start_ns)
            continue;
        for (uint32_t op = calls->first_op[call]; op != MODEL_NONE; op = model->ops.next_op[op])
            step->done_ns = MAX(step->done_ns, model->ops.end_ns[op]);
    }
}

static void find_done_times(struct steps *steps, const struct model *model) {
    find_gpu_ends(steps, model);
    /* What outlasts a later step's work runs in the background, and holds no step up. */
    int64_t later_ns = INT64_MAX;
    for (uint32_t i = steps->count; i-- > 0;)
        if (steps->step[i].done_ns)
            later_ns = steps->step[i].done_ns = MIN(steps->step[i].done_ns, later_ns);
    int64_t done_ns = 0;
    for (uint32_t i = 0; i < steps->count; i++) {
        struct step *step = &steps->step[i];
        done_ns = step->done_ns = MAX(done_ns, MAX(step->done_ns, step->end_ns));
    }
}

/* The step that would have this place, from 0, if those from first on were sorted by duration. */
static uint32_t step_of_rank(const struct steps *steps, uint32_t first, uint32_t rank) {
    /* A radix selection: linear, and with no copy of what may be millions of steps. */
    uint64_t found = 0, mask = 0;
    for (int shift = 56; shift >= 0; shift -= 8) {
        if (!(steps->max_ns >> shift))
            continue;
        uint32_t counts[256] = {0}, digit = 0;
        for (uint32_t i = first; i < steps->count; i++)
            if ((steps->step[i].duration_ns & mask) == found)
                counts[steps->step[i].duration_ns >> shift & 0xff]++;
        while (rank >= counts[digit])
            rank -= counts[digit++];
        found |= (uint64_t)digit << shift;
        mask |= UINT64_C(0xff) << shift;
    }
    uint32_t step = first;
    while ((uint64_t)steps->step[step].duration_ns != found || rank--)
        step++;
    return step;
}

static void summarize(struct steps *steps) {
    uint32_t first = steps->warmup_count, count = steps->count - first;
    steps->min_ns = INT64_MAX;
    steps->max_ns = steps->total_ns = 0;
    for (uint32_t i = first; i < steps->count; i++) {
        steps->min_ns = MIN(steps->min_ns, steps->step[i].duration_ns);
        steps->max_ns = MAX(steps->max_ns, steps->step[i].duration_ns);
        steps->total_ns += steps->step[i].duration_ns;
    }
    steps->median_step = step_of_rank(steps, first, (count - 1) / 2);
    steps->median_ns = steps->step[steps->median_step].duration_ns;
    steps->p99_ns = steps->step[step_of_rank(steps, first, count - 1 - count / 100)].duration_ns;
}

bool steps_is_slow(const struct steps *steps, uint32_t step) {
    int64_t duration_ns = steps->step[step].duration_ns;
    return step >= steps->warmup_count && duration_ns - steps->median_ns >= SLOW_MIN_EXTRA_NS &&
           (double)duration_ns >= SLOW_FACTOR * (double)steps->median_ns;
}

static uint32_t count_warmup(const struct steps *steps) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < steps->count / 2 && (i < WARMUP_REACH || i == count); i++)
        if (steps_is_slow(steps, i))
            count = i + 1;
    return count;
}

static void find_worst(struct steps *steps) {
    steps->slow_count = steps->worst_count = 0;
    for (uint32_t i = steps->warmup_count; i < steps->count; i++) {
        if (!steps_is_slow(steps, i))
            continue;
        steps->slow_count++;
        uint32_t at = steps->worst_count;
        steps->worst_count = MIN(at + 1, STEPS_WORST_COUNT);
        for (; at && steps->step[steps->worst[at - 1]].duration_ns < steps->step[i].duration_ns;
             at--)
            if (at < STEPS_WORST_COUNT)
                steps->worst[at] = steps->worst[at - 1];
        if (at < STEPS_WORST_COUNT)
            steps->worst[at] = i;
    }
}

static void measure(struct steps *steps, const GArray *idle) {
    for (uint32_t i = 0; i < steps->count; i++) {
        int64_t from_ns = steps_counted_from_ns(steps, i), to_ns = steps->step[i].done_ns;
        steps->step[i].duration_ns =
            to_ns - from_ns - (idle ? idle_within_ns(idle, from_ns, to_ns) : 0);
    }
    steps->warmup_count = 0;
    summarize(steps);
    steps->warmup_count = count_warmup(steps);
    if (steps->warmup_count)
        summarize(steps);
    find_worst(steps);
}

/* Whether the usual step is over long before its own operations could be: they ran beside others'.
 */
static bool steps_run_together(const struct steps *steps, const struct model *model) {
    const struct step *usual = &steps->step[steps->median_step];
    const struct model_calls *calls = &model->calls;
    int64_t shortest_ns = INT64_MAX;
    for (uint32_t call = 0; call < calls->count && calls->start_ns[call] < usual->end_ns; call++)
        if (calls->start_ns[call] >= usual->start_ns && calls->thread[call] == steps->thread &&
            calls->first_op[call] != MODEL_NONE)
            shortest_ns = MIN(shortest_ns, model_op_ns(model, calls->first_op[call]));
    return shortest_ns != INT64_MAX && usual->duration_ns < shortest_ns / 2;
}

struct steps *steps_find(const struct model *model) {
    g_autofree uint32_t *lanes = loop_lanes(model);
    struct loop loop = loop_from_calls(model, lanes);
    struct loop marked = loop_from_ranges(model, lanes, &loop);
    if (marked.steps) {
        g_clear_pointer(&loop.steps, g_array_unref);
        loop = marked;
    }
    struct steps *steps = g_new(struct steps, 1);
    *steps = (struct steps){.thread = loop.thread,
                            .range_name = loop.range_name,
                            .last_call = loop.last_call,
                            .median_step = MODEL_NONE};
    if (loop.steps) {
        steps->count = loop.steps->len;
        steps->step = (struct step *)g_array_free(loop.steps, false);
        find_done_times(steps, model);
        measure(steps, NULL);
    }
    if (steps->count && !steps->range_name && steps_run_together(steps, model)) {
        g_free(steps->step);
        *steps = (struct steps){
            .thread = MODEL_NONE, .last_call = MODEL_NONE, .median_step = MODEL_NONE};
    }
    return steps;
}

void steps_free(struct steps *steps) {
    if (!steps)
        return;
    g_free(steps->step);
    g_free(steps->range_name);
    g_free(steps);
}

void steps_leave_out_idle(struct steps *steps, const GArray *idle) {
    if (steps->count && idle->len)
        measure(steps, idle);
}

uint32_t steps_at(const struct steps *steps, int64_t time_ns) {
    uint32_t first = ORDER_FIRST_WHERE(i, 0, steps->count, steps->step[i].end_ns > time_ns);
    return first < steps->count && steps->step[first].start_ns <= time_ns ? first : MODEL_NONE;
}
