#include "stage.h"

#define USUAL_COST 4
#define AFTER_CALL 1.5
#define AFTER_OP 1.0
#define STAGED_BYTES (1 << 20)
#define SAVING_TOLERANCE 0.05

struct stage *stage_new(void) {
    struct stage *stage = g_new0(struct stage, 1);
    stage->model = story_new();
    for (uint32_t ordinal = 1; ordinal < STAGE_DEVICES; ordinal++) {
        uint32_t index = model_device_index(stage->model, ordinal);
        struct record_device *device = MODEL_AT(stage->model, devices, record_device, index);
        *device = *model_device(stage->model, 0);
        device->ordinal = ordinal;
    }
    return stage;
}

static double reached(const struct stage_gpu *gpu, uint32_t stream) {
    double fence = !stream ? gpu->blocking_end : stream < STAGE_NON_BLOCKING ? gpu->legacy_end : 0;
    return MAX(gpu->stream_end[stream], fence);
}

static void occupy(struct stage_gpu *gpu, uint32_t stream, double until) {
    gpu->stream_end[stream] = until;
    gpu->all_end = MAX(gpu->all_end, until);
    if (!stream)
        gpu->legacy_end = until;
    else if (stream < STAGE_NON_BLOCKING)
        gpu->blocking_end = MAX(gpu->blocking_end, until);
}

static bool waits_for_own_end(const struct stage *stage, enum call_kind kind,
                              const struct act *act) {
    if (kind != CALL_COPY)
        return kind == CALL_LAUNCH && stage->launches_block;
    return act->destination == MEMORY_PAGEABLE ||
           (!(act->flags & CALL_FLAG_ASYNC) &&
            (act->source == MEMORY_PINNED || act->destination == MEMORY_PINNED));
}

/* Until when the call waits before it does its own work. */
static double awaited(const struct stage *stage, enum call_kind kind, const struct act *act) {
    const struct stage_gpu *gpu = &stage->gpus[act->device];
    bool is_async = act->flags & CALL_FLAG_ASYNC;
    if (kind == CALL_DEVICE_SYNC || (kind == CALL_FREE && !is_async))
        return gpu->all_end;
    if (kind == CALL_STREAM_SYNC || (kind == CALL_COPY && act->source == MEMORY_PAGEABLE &&
                                     (!is_async || act->bytes > STAGED_BYTES)))
        return reached(gpu, act->stream);
    return kind == CALL_EVENT_SYNC ? stage->event_end[act->object] : 0;
}

static void take_effect(struct stage *stage, enum call_kind kind, const struct act *act,
                        struct story_event *event) {
    struct stage_gpu *gpu = &stage->gpus[act->device];
    double ready = reached(gpu, act->stream), cost = event->until - event->at;
    event->until = MAX(event->at, awaited(stage, kind, act)) + cost;
    if (act->loads)
        gpu->barrier_end = gpu->all_end;
    if (act->runs > 0) {
        bool blocks = waits_for_own_end(stage, kind, act);
        event->gpu_at = MAX((blocks ? event->at : event->until) + AFTER_CALL,
                            MAX(ready, gpu->barrier_end) + AFTER_OP);
        event->gpu_until = event->gpu_at + act->runs;
        event->until = blocks ? event->gpu_until + cost : event->until;
        occupy(gpu, act->stream, event->gpu_until);
    } else if (kind == CALL_EVENT_RECORD) {
        occupy(gpu, act->stream, ready);
        stage->event_end[act->object] = ready;
    } else if (kind == CALL_STREAM_WAIT) {
        occupy(gpu, act->stream, MAX(ready, stage->event_end[act->object]));
    }
}

void stage_play(struct stage *stage, enum call_kind kind, struct act act) {
    double at = stage->now[act.thread] + act.after;
    struct story_event event = {.at = at,
                                .until = at + (act.costs > 0 ? act.costs : USUAL_COST),
#define X(field) .field = act.field,
                                X(name) X(kernel) X(stream) X(device) X(thread) X(line) X(blocks)
                                    X(threads) X(object) X(other) X(bytes) X(result) X(flags)
                                        X(source) X(destination) X(script) X(touches) X(touch_flags)
                                            X(library) X(content)
#undef X
    };
    if (!act.result)
        take_effect(stage, kind, &act, &event);
    if (stage->is_light) {
        event.flags |= CALL_FLAG_NO_GPU_TIMING;
        event.gpu_until = 0;
        stage->model->features &= ~(MODEL_HAS_GPU_TIMING | MODEL_HAS_LOAD_SPANS);
    }
    if (act.loads)
        story_span(stage->model, SPAN_FUNCTION_LOAD, .at = at + 1, .until = at + 2,
                   .thread = act.thread);
    story_add_call(stage->model, kind, event);
    const struct model_calls *calls = &stage->model->calls;
    if (act.stream >= STAGE_NON_BLOCKING)
        MODEL_AT(stage->model, streams, model_stream, calls->stream[calls->count - 1])->flags |=
            STREAM_FLAG_NON_BLOCKING;
    stage->now[act.thread] = event.until;
}

void stage_spend(struct stage *stage, double length, struct story_sample sample) {
    sample.at = stage->now[sample.thread];
    sample.until = stage->now[sample.thread] += length;
    story_add_sample(stage->model, sample);
}

double stage_length(const struct stage *stage) {
    double length = 0;
    for (int thread = 0; thread < STAGE_THREADS; thread++)
        length = MAX(length, stage->now[thread]);
    for (int device = 0; device < STAGE_DEVICES; device++)
        length = MAX(length, stage->gpus[device].all_end);
    return length;
}

struct model *stage_end(struct stage *stage) {
    struct model *model = stage->model;
    if (stage->launches_block)
        g_hash_table_insert(model->variables, g_strdup("CUDA_LAUNCH_BLOCKING"), g_strdup("1"));
    g_free(stage);
    return model;
}

Review *review_new(struct model *model) {
    model_finish(model);
    return diagnosis_new(model, symbols_new(model, NULL), NULL, NULL);
}

void review_free(Review *review) {
    struct model *model = (struct model *)review->model;
    struct symbols *symbols = review->symbols;
    diagnosis_free(review);
    symbols_free(symbols);
    model_free(model);
}

const struct finding *review_find(const Review *review, const char *id) {
    for (guint i = 0; i < review->findings->len; i++) {
        const struct finding *finding = g_ptr_array_index(review->findings, i);
        if (g_str_equal(finding->type->id, id))
            return finding;
    }
    return NULL;
}

const struct finding *review_expect(const Review *review, const char *id, enum severity severity,
                                    uint32_t line) {
    const struct finding *finding = review_find(review, id);
    if (!finding)
        g_error("no finding %s", id);
    g_assert_cmpstr(severity_name(finding->severity), ==, severity_name(severity));
    g_assert_cmpuint(finding->site ? finding->site->frame.line : 0, ==, line);
    return finding;
}

void review_expect_no_warning(const Review *review) {
    for (guint i = 0; i < review->findings->len; i++) {
        const struct finding *finding = g_ptr_array_index(review->findings, i);
        if (finding->severity != SEVERITY_INFO)
            g_error("unexpected %s: %s", finding->type->id, finding->headline);
    }
}

void review_expect_cure(void (*program)(struct stage *stage, bool is_fixed), const char *id,
                        uint32_t line) {
    struct stage *slow_stage = stage_new(), *fixed_stage = stage_new();
    program(slow_stage, false);
    program(fixed_stage, true);
    double saving = stage_length(slow_stage) - stage_length(fixed_stage);
    g_autoptr(Review) slow = review_new(stage_end(slow_stage));
    g_autoptr(Review) fixed = review_new(stage_end(fixed_stage));
    const struct finding *finding = review_expect(slow, id, SEVERITY_WARNING, line);
    g_assert_true(finding == g_ptr_array_index(slow->findings, 0));
    assert_near_us(finding->saving_ns, saving, SAVING_TOLERANCE * saving);
    review_expect_no_warning(fixed);
}
