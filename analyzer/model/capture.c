/* Marks the calls that went into a graph under capture and so ran nothing. */
#include "base/order.h"
#include "model/internal.h"

/* A capture is known by its beginning call, or else its end, plus one, so that 0 is none. */
struct captures {
    uint32_t *of_stream;
    GHashTable *open;
    GHashTable *ending;     /* those whose end was recorded too */
    struct interner events; /* of handles */
    GArray *of_event;       /* uint32_t, by index in events: the capture of its last record */
};

static uint32_t if_open(const struct captures *captures, uint32_t capture) {
    return capture && g_hash_table_contains(captures->open, GUINT_TO_POINTER(capture)) ? capture
                                                                                       : 0;
}

static void open_capture(struct captures *captures, const struct model_calls *calls,
                         uint32_t call) {
    captures->of_stream[calls->stream[call]] = call + 1;
    g_hash_table_add(captures->open, GUINT_TO_POINTER(call + 1));
}

static uint32_t *event_capture(struct captures *captures, uint64_t handle) {
    uint32_t event = interner_add(&captures->events, &handle);
    g_array_set_size(captures->of_event, captures->events.rows->len);
    return &g_array_index(captures->of_event, uint32_t, event);
}

/* Follows one call in a stream, and returns whether it was captured. */
static bool follow_call(struct captures *captures, const struct model *model, uint32_t call) {
    uint32_t *capture = &captures->of_stream[model->calls.stream[call]];
    *capture = if_open(captures, *capture);
    uint64_t event = model_call_args(model, call)->object;
    enum call_kind kind = model->calls.kind[call];
    switch (kind) {
    case CALL_CAPTURE_BEGIN:
        if (!model->calls.result[call])
            open_capture(captures, &model->calls, call);
        return false;
    case CALL_CAPTURE_END:
        g_hash_table_remove(captures->open, GUINT_TO_POINTER(*capture));
        return false;
    case CALL_EVENT_RECORD:
        if (event)
            *event_capture(captures, event) = *capture;
        return *capture;
    case CALL_STREAM_WAIT:
        if (!*capture && !model->calls.result[call])
            *capture = if_open(captures, *event_capture(captures, event));
        return *capture;
    case CALL_ALLOC:
    case CALL_FREE:
        return *capture && model->calls.flags[call] & CALL_FLAG_ASYNC;
    case CALL_STREAM_VALUE:
    case CALL_PREFETCH:
        return *capture;
    default:
        return *capture && call_kind_issues_work(kind) && model->calls.first_op[call] == MODEL_NONE;
    }
}

/* Where a stream ran work between a beginning and an end, those were of two captures. */
static GHashTable *find_ending_captures(const struct model_calls *calls, uint32_t stream_count) {
    GHashTable *ending = g_hash_table_new(NULL, NULL);
    g_autofree uint32_t *begun = g_new0(uint32_t, stream_count);
    for (uint32_t call = 0; call < calls->count; call++) {
        uint32_t stream = calls->stream[call];
        if (stream == MODEL_NONE)
            continue;
        if (calls->kind[call] == CALL_CAPTURE_END && begun[stream])
            g_hash_table_add(ending, GUINT_TO_POINTER(begun[stream]));
        if (calls->kind[call] == CALL_CAPTURE_BEGIN && !calls->result[call])
            begun[stream] = call + 1;
        else if (calls->kind[call] == CALL_CAPTURE_END || calls->first_op[call] != MODEL_NONE)
            begun[stream] = 0;
    }
    return ending;
}

static gboolean ended_unseen(gpointer capture, gpointer value G_GNUC_UNUSED, gpointer ending) {
    return !g_hash_table_contains(ending, capture);
}

/* An end that comes before any beginning in its stream is that of a capture that was open. */
static void open_unseen_captures(struct captures *captures, const struct model_calls *calls,
                                 uint32_t first, uint32_t past) {
    g_autoptr(GHashTable) seen_streams = g_hash_table_new(NULL, NULL);
    for (uint32_t call = first; call < past; call++) {
        uint32_t stream = calls->stream[call];
        bool ends = calls->kind[call] == CALL_CAPTURE_END;
        if ((ends || calls->kind[call] == CALL_CAPTURE_BEGIN) && !calls->result[call] &&
            stream != MODEL_NONE && g_hash_table_add(seen_streams, GUINT_TO_POINTER(stream)) &&
            ends && !if_open(captures, captures->of_stream[stream]))
            open_capture(captures, calls, call);
    }
}

/* For calls among which none went unrecorded. Captures may have begun or ended before them. */
static void mark_region(struct captures *captures, struct model *model, uint32_t first,
                        uint32_t past) {
    struct model_calls *calls = &model->calls;
    g_hash_table_foreach_remove(captures->open, ended_unseen, captures->ending);
    open_unseen_captures(captures, calls, first, past);
    for (uint32_t call = first; call < past; call++) {
        bool matters = calls->kind[call] == CALL_CAPTURE_BEGIN || g_hash_table_size(captures->open);
        if (matters && calls->stream[call] != MODEL_NONE && follow_call(captures, model, call))
            calls->flags[call] |= CALL_FLAG_CAPTURED;
    }
}

static uint32_t first_call_from(const struct model_calls *calls, uint32_t first, int64_t from_ns) {
    return ORDER_FIRST_WHERE(call, first, calls->count, calls->start_ns[call] >= from_ns);
}

void capture_mark_calls(struct model *model, uint32_t stream_count) {
    const struct model_calls *calls = &model->calls;
    if (!calls->count || (!memchr(calls->kind, CALL_CAPTURE_BEGIN, calls->count) &&
                          !memchr(calls->kind, CALL_CAPTURE_END, calls->count)))
        return;
    struct captures captures = {.of_stream = g_new0(uint32_t, stream_count),
                                .open = g_hash_table_new(NULL, NULL),
                                .ending = find_ending_captures(calls, stream_count),
                                .of_event = g_array_new(FALSE, TRUE, sizeof(uint32_t))};
    interner_init_keys(&captures.events, sizeof(uint64_t));
    uint32_t first = 0;
    ARRAY_EACH(const struct model_gap, gap, model->gaps) {
        if (gap->state != TIMING_OUTSIDE_RANGE)
            continue;
        uint32_t past = first_call_from(calls, first, gap->start_ns);
        mark_region(&captures, model, first, past);
        first = past;
    }
    mark_region(&captures, model, first, calls->count);
    g_free(captures.of_stream);
    g_hash_table_unref(captures.open);
    g_hash_table_unref(captures.ending);
    g_array_unref(captures.of_event);
    interner_release(&captures.events);
}
