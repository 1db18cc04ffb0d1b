/* Says what a native trace holds and what it lacks. */
#include <inttypes.h>

#include "base/order.h"
#include "base/units.h"
#include "read/native/load.h"

enum {
    CUPTI_VERSION_WITH_LOADS = 21 /* CUDA 12.3 */
};

ORDER_BY_FIELD(compare_timings, struct timing, since_ns, 1)

/* Returns whether GPU work was timed at any moment of the window. */
static bool add_gaps(struct native_load *load) {
    g_autoptr(GArray) timings = g_array_copy(load->timings.rows);
    g_array_sort(timings, compare_timings);
    const struct model_calls *calls = &load->model->calls;
    bool was_timed = false;
    for (uint32_t i = 0; i < timings->len; i++) {
        const struct timing *timing = &g_array_index(timings, struct timing, i);
        int64_t end_ns = i + 1 < timings->len ? timing[1].since_ns : MODEL_MAX_NS;
        struct model_gap gap = {timing->since_ns, end_ns, timing->state};
        load->model->health.is_outside_region = timing->state == TIMING_OUTSIDE_RANGE;
        if (gap.end_ns == gap.start_ns ||
            !model_window_overlaps(&load->window, gap.start_ns, gap.end_ns))
            continue;
        /* The tracer settles its mode during the first call. */
        was_timed |= gap.state == TIMING_ON && (!calls->count || gap.end_ns > calls->end_ns[0]);
        if (gap.state != TIMING_ON)
            g_array_append_val(load->model->gaps, gap);
    }
    return was_timed;
}

/* A run that was recorded only from some mark on starts at that mark. */
static void start_at_region(struct model *model) {
    const struct model_gap *first = model->gaps->len ? MODEL_AT(model, gaps, model_gap, 0) : NULL;
    if (!first || first->state != TIMING_OUTSIDE_RANGE || !model->calls.count ||
        model->calls.end_ns[0] < first->end_ns)
        return;
    int64_t start_ns = MIN(first->end_ns, model->calls.start_ns[0]);
    start_ns = model->ops.count ? MIN(start_ns, model->ops.start_ns[0]) : start_ns;
    model->start_ns = MAX(model->start_ns, start_ns);
    model->health.is_window = true;
}

static void note_gaps(struct model *model) {
    static const char *const causes[TIMING_STATE_COUNT] = {
        [TIMING_LIGHT_MODE] = "the tracer was in light mode",
        [TIMING_NO_CUPTI] = "CUPTI was not available",
        [TIMING_HANDED_OVER] = "another profiler had CUPTI",
    };
    for (uint32_t i = 0; i < model->gaps->len; i++) {
        const char *cause = causes[MODEL_AT(model, gaps, model_gap, i)->state];
        if (!cause)
            model_note(model, "Only the part of the run that GPUTRACE_RANGE names was recorded.");
        else if (model->features & MODEL_HAS_GPU_TIMING)
            model_note(model,
                       "GPU work was not timed while %s, so GPU figures leave that time out.",
                       cause);
        else
            model_note(
                model,
                "%s %s. The trace shows calls and how long they blocked. It cannot show "
                "kernel and copy times, concurrency, lazy loads, or what streams waited for.",
                MODEL_NOTE_UNTIMED, cause);
    }
}

/* Chunks that are absent without a trace of damage, as when a tool cut them out. */
static uint64_t count_missing_chunks(const struct native_file *file) {
    uint64_t missing_count = 0;
    for (uint32_t i = 1; i < file->chunks->len; i++) {
        const struct chunk_index *index = &native_file_chunk(file, i)->index;
        uint32_t previous = native_file_chunk(file, i - 1)->index.sequence;
        if (!(index->flags & CHUNK_FLAG_SYMBOLS) && index->sequence > previous)
            missing_count += index->sequence - previous - 1;
    }
    return missing_count;
}

/* The first note is the one that the warning repeats. */
static void note_file(struct native_load *load, const struct native_file *file) {
    struct model *model = load->model;
    uint64_t missing_count = count_missing_chunks(file);
    if (file->damage_count)
        model_note(model,
                   "The file is corrupt in %s place%s, first at byte %" PRIu64
                   " (%s). What was recorded there is missing; every whole chunk was read.",
                   units_count(file->damage_count).text, units_plural(file->damage_count),
                   file->first_damage_offset_bytes, file->first_damage);
    else if (missing_count)
        model_note(model, "The file lacks %s chunk%s from its middle.",
                   units_count(missing_count).text, units_plural(missing_count));
    if (file->is_being_written)
        model_note(model, "The program is still running: this is the trace so far.");
    else if (file->cut_bytes)
        model_note(model, "The file is cut short, in the middle of a chunk: it was copied in part, "
                          "or the disk filled up. Every whole chunk was read.");
    else if (!file->has_trailer)
        model_note(model, "The trace is cut short: the program crashed, was killed or left without "
                          "exit(), or the file was copied early. Its last second may be missing.");
    if (load->invalid_count)
        model_note(model, "%s corrupt record%s with impossible times had to be left out.",
                   units_count(load->invalid_count).text, units_plural(load->invalid_count));
    if (file->extra_bytes)
        model_note(model, "The %s after the end of the trace were ignored.",
                   units_bytes(file->extra_bytes).text);
    if (file->header.minor > FORMAT_MINOR)
        model_note(model, "A newer libtrace.so wrote this trace; what it added is left out.");
    model->health.ended = file->has_trailer && !model->part.has_later;
    model->health.is_being_written = file->is_being_written;
    model->health.complete =
        file->has_trailer && !file->damage_count && !missing_count && !load->invalid_count;
}

static void note_losses(struct model *model) {
    static const char *const texts[] = {
#define X(code, text) text,
        LOSS_TABLE(X)
#undef X
    };
    for (int kind = 0; kind < LOSS_KIND_COUNT; kind++)
        if (model->health.losses[kind])
            model_note(model, "Lost from the whole run: %s %s.",
                       units_count(model->health.losses[kind]).text, texts[kind]);
}

/* In a whole trace every kernel has its launch, unless the device launched it. */
static void check_kernels_have_calls(struct model *model) {
    bool lacks_calls = model->health.is_window && !model->part.has_earlier;
    if (!model->health.complete || lacks_calls || model->health.repeated_ids ||
        model->health.losses[LOSS_WRITER_BEHIND])
        return;
    for (uint32_t op = 0; op < model->ops.count; op++)
        model->health.untied_ops += model->ops.call[op] == MODEL_NONE &&
                                    model->ops.kind[op] == OP_KERNEL &&
                                    !model_op_detail(model, op)->graph;
    if (model->health.untied_ops)
        model_note(model, "The tracer was at fault, not the program: it missed the launches of "
                          "some kernels, which therefore have no line.");
}

void native_describe(struct native_load *load, const struct native_file *file, bool is_all) {
    struct model *model = load->model;
    model->process.run_id = file->header.run_id;
    model->features =
        MODEL_HAS_CALLS | MODEL_HAS_CALL_DETAILS | MODEL_HAS_RESULTS | MODEL_HAS_EVENTS;
    bool was_timed = add_gaps(load);
    native_excuse_calls_across_gaps(model);
    for (uint32_t op = 0; op < model->ops.count && !was_timed; op++)
        was_timed = model->ops.kind[op] != OP_HOST_FUNCTION;
    if (was_timed)
        model->features |= MODEL_HAS_GPU_TIMING | MODEL_HAS_QUEUES | MODEL_HAS_MIGRATIONS;
    ARRAY_EACH(const struct record_device, device, model->devices)
        if (was_timed && device->clock_khz) /* the format gained both at once */
            model->features |= MODEL_HAS_BUILD_KINDS;
    if (model->gpu_clocks->len)
        model->features |= MODEL_HAS_CLOCKS;
    bool has_loads = was_timed && model->process.cupti_version >= CUPTI_VERSION_WITH_LOADS;
    ARRAY_EACH(const struct model_span, span, model->spans)
        has_loads |= span->kind == SPAN_MODULE_LOAD || span->kind == SPAN_FUNCTION_LOAD;
    if (has_loads)
        model->features |= MODEL_HAS_LOAD_SPANS;
    if (load->is_sampled ? model->stacks->len : model->frames->len)
        model->features |= MODEL_HAS_STACKS;
    start_at_region(model);
    if (!model->start_ns)
        model->features |= MODEL_HAS_PROCESS_START;

    note_file(load, file);
    if (is_all)
        check_kernels_have_calls(model);
    note_losses(model);
    note_gaps(model);
    g_array_append_vals(model->gaps, load->holes->data, load->holes->len);
    ARRAY_EACH(const string_id, text, load->notes)
        if (*text)
            model_note(model, "%s", model_string(model, *text));
}
