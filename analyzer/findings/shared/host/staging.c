#include "findings/shared/host/staging.h"

enum {
    MAX_CALLS_BESIDE = 16,    /* covers a framework's events and host functions around one copy */
    MIN_READINGS = 3,         /* fewer may be chance */
    MAX_NS_PER_BYTE = 1,      /* a slower thread does more than copy the upload's bytes */
    BRIEF_GAP_NS = 50000,     /* calls that are closer were all prepared beforehand */
    MAX_WAKE_UP_NS = 2000000, /* a loaded host can take this long to wake a thread */
};

static bool uploads_pinned(const struct model *model, uint32_t call) {
    if (model->calls.kind[call] != CALL_COPY)
        return false;
    struct copy_ends ends = copy_ends_of(model, call);
    return ends.source == MEMORY_PINNED && !memory_is_host(ends.destination);
}

static struct stretch gap_before(const struct graph *graph, uint32_t call) {
    return (struct stretch){graph_gap_start_ns(graph, call), graph->model->calls.start_ns[call]};
}

/* The first of the calls that the thread made in one go with the upload, or MODEL_NONE. */
static uint32_t first_of_burst(const struct graph *graph, uint32_t call) {
    for (int i = 0; i < MAX_CALLS_BESIDE; i++) {
        if (graph->calls.gap_ns[call] >= BRIEF_GAP_NS)
            return call;
        call = graph->calls.previous[call];
        if (call == MODEL_NONE || call_has(graph->model, call, TRAIT_LAUNCHES | TRAIT_SYNCS))
            break;
    }
    return MODEL_NONE;
}

/* What is staged before a burst may be for any of its uploads. */
static uint64_t bytes_of_burst(const struct graph *graph, uint32_t call) {
    uint64_t bytes = 0;
    for (int i = 0; i < 2 * MAX_CALLS_BESIDE; i++) {
        bytes += uploads_pinned(graph->model, call) ? copy_ends_of(graph->model, call).bytes : 0;
        call = graph->calls.next[call];
        if (call == MODEL_NONE || graph->calls.gap_ns[call] >= BRIEF_GAP_NS)
            break;
    }
    return bytes;
}

/* The C library picks a memcpy for the processor, and exports no name for that one. */
static bool is_in_memcpy(const struct model *model, uint32_t stack) {
    uint32_t innermost = model_stack(model, stack)->native;
    if (innermost == MODEL_NONE)
        return false;
    const struct model_frame *frame = MODEL_AT(model, frames, model_frame, innermost);
    if (frame->module == MODEL_NONE)
        return false;
    const char *path =
        model_string(model, MODEL_AT(model, modules, model_module, frame->module)->path);
    const char *name = model_string(model, frame->exported);
    return g_str_has_prefix(basename(path), "libc.") &&
           (!*name || strstr(name, "memcpy") || strstr(name, "memmove"));
}

/* A library copies memory, for the upload's own line or in a thread that runs no user's code. */
static bool stages(const struct facts *facts, const struct model_host_sample *sample,
                   uint32_t upload) {
    if (!sample_is_busy(sample) || sample->stack == MODEL_NONE ||
        !is_in_memcpy(facts->model, sample->stack) ||
        !symbols_innermost_library(facts->symbols, sample->stack).library)
        return false;
    const struct site *site = symbols_site(facts->symbols, sample->stack);
    const struct site *own = facts_site(facts, upload);
    return !site || (own && site->label == own->label);
}

struct readings {
    uint32_t count, staging_count;
    int64_t time_ns, staging_ns;
};

static void read_gap(struct readings *readings, const struct facts *facts, uint32_t call,
                     uint32_t upload) {
    struct stretch gap = gap_before(facts->graph, call);
    FOR_EACH_HOST_SAMPLE(sample, facts->graph->samples, facts->model->calls.thread[call], gap) {
        int64_t part_ns = stretch_ns(sample_evidence(sample, gap));
        if (part_ns <= 0)
            continue;
        bool is_staging = stages(facts, sample, upload);
        readings->count++;
        readings->staging_count += is_staging;
        readings->time_ns += part_ns;
        readings->staging_ns += is_staging * part_ns;
    }
}

/*
 * The line that asked for the upload may sleep until another thread has made it. The graph takes
 * that for the line's own work, so it must be shortened too.
 */
static void release_waiter(struct group *group, uint32_t upload, struct stretch staging) {
    const struct facts *facts = group->facts;
    const struct model_calls *calls = &facts->model->calls;
    const struct site *site = facts_site(facts, upload);
    uint32_t call = upload, past = MIN(upload + MAX_CALLS_BESIDE, calls->count);
    while (call < past && calls->thread[call] == calls->thread[upload])
        call++;
    if (call == past || !site || calls->start_ns[call] - calls->end_ns[upload] > MAX_WAKE_UP_NS)
        return;
    const struct site *waiter = symbols_site(facts->symbols, calls->stack[call]);
    if (!waiter || waiter->label != site->label)
        return;
    staging.start_ns = MAX(staging.start_ns, graph_gap_start_ns(facts->graph, call));
    int64_t asleep_ns = stretch_ns(staging);
    FOR_EACH_HOST_SAMPLE(sample, facts->graph->samples, calls->thread[call], staging)
        if (!sample_awaits_signal(facts->model, sample))
            asleep_ns -= stretch_ns(sample_evidence(sample, staging));
    if (asleep_ns > 0)
        group_edit(group, call, CHANGE_SHORTER_GAP, asleep_ns);
}

int64_t remove_staging(struct group *uploads) {
    const struct facts *facts = uploads->facts;
    const struct graph *graph = facts->graph;
    const struct model *model = facts->model;
    /* Gaps that are too short for their own samples are all shared alike. */
    struct readings brief = {0}, resolved = {0};
    g_autofree uint32_t *firsts = g_new(uint32_t, uploads->calls->len);
    for (guint i = 0; i < uploads->calls->len; i++) {
        uint32_t upload = group_call(uploads, i);
        firsts[i] = uploads_pinned(model, upload) ? first_of_burst(graph, upload) : MODEL_NONE;
        if (firsts[i] != MODEL_NONE)
            read_gap(samples_resolve(model, gap_before(graph, firsts[i])) ? &resolved : &brief,
                     facts, firsts[i], upload);
    }
    if (brief.staging_count + resolved.staging_count < MIN_READINGS && !model_is_part(model))
        return 0;
    int64_t total_ns = 0;
    for (guint i = 0; i < uploads->calls->len; i++) {
        uint32_t upload = group_call(uploads, i), first = firsts[i];
        if (first == MODEL_NONE)
            continue;
        struct stretch gap = gap_before(graph, first);
        double time_ns = graph->calls.gap_ns[first];
        if (samples_resolve(model, gap)) {
            struct readings own = {0};
            read_gap(&own, facts, first, upload);
            time_ns *= units_share(own.staging_ns, own.time_ns);
        } else {
            time_ns *= units_share(brief.staging_count, brief.count);
        }
        double bytes = (double)copy_ends_of(model, upload).bytes;
        int64_t staging_ns =
            (int64_t)(bytes * MIN(time_ns / (double)bytes_of_burst(graph, first), MAX_NS_PER_BYTE));
        if (staging_ns <= 0)
            continue;
        group_edit(uploads, first, CHANGE_SHORTER_GAP, staging_ns);
        release_waiter(uploads, upload, (struct stretch){gap.end_ns - staging_ns, gap.end_ns});
        total_ns += staging_ns;
    }
    return total_ns;
}
