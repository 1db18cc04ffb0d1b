/* What the native reader's files share while chunks become one model. They distrust every value. */
#pragma once

#include "base/interner.h"
#include "model/accesses.h"
#include "model/builder.h"
#include "model/part.h"
#include "model/track.h"
#include "read/native/file.h"

enum {
    ID_CACHE_SLOTS = 512
};

/* From a trace's ids to indices. Events repeat a few ids, so a small cache answers most. */
struct id_map {
    GHashTable *indices; /* plus one */
    struct {
        uint32_t id, index_plus_one;
    } cache[ID_CACHE_SLOTS];
};

/* MODEL_NONE if the id is not defined. */
static inline uint32_t id_map_get(struct id_map *map, uint32_t id) {
    size_t slot = id % ID_CACHE_SLOTS;
    if (map->cache[slot].id != id) {
        map->cache[slot].id = id;
        map->cache[slot].index_plus_one = table_get(map->indices, id);
    }
    return map->cache[slot].index_plus_one - 1;
}

static inline void id_map_set(struct id_map *map, uint32_t id, uint32_t index) {
    table_set(map->indices, id, index + 1);
    map->cache[id % ID_CACHE_SLOTS].id = id;
    map->cache[id % ID_CACHE_SLOTS].index_plus_one = index + 1;
}

struct thread_progress {
    int64_t last_start_ns, last_end_ns; /* of its last finished call */
    bool is_in_call;
    struct call_row open_call;
};

struct timing {
    int64_t since_ns, state;
};

struct native_load {
    struct model *model;
    struct model_window window;
    /* Most rows outside these are passed over, as model_keep_part() would only drop them. */
    struct model_cut from, to;
    bool skips_kernels, has_open_calls;
    int64_t last_call_end_ns;
    struct id_map strings, modules, frames, threads, streams;

    /* Until native_join_streams(), calls and host functions index these, not the model's. */
    GArray *traced_streams; /* struct record_stream */

    GHashTable *streams_elsewhere; /* by traced stream: the model's index for it, plus one */

    GArray *progress;                  /* struct thread_progress, by thread */
    GHashTable *host_function_streams; /* by correlation: an index in traced_streams, plus one */
    GArray *host_functions;            /* struct op_row, still without a stream */
    struct interner timings;           /* struct timing */
    struct interner allocations;       /* uint64_t time and address, of the model's allocations */
    GArray *holes;                     /* struct model_gap, where chunks are missing */
    GArray *notes;                     /* string_id, with repeats */
    uint64_t invalid_count;            /* events with impossible times */
    struct native_accesses *accesses;
    bool is_sampled;
};

static inline string_id native_string(struct native_load *load, uint32_t id) {
    uint32_t index = id_map_get(&load->strings, id);
    return index == MODEL_NONE ? 0 : index;
}

static inline uint32_t native_thread(struct native_load *load, uint32_t id) {
    uint32_t index = id_map_get(&load->threads, id);
    if (index == MODEL_NONE) {
        index = model_thread_index(load->model, id);
        id_map_set(&load->threads, id, index);
        g_array_set_size(load->progress, load->model->threads->len);
    }
    return index;
}

static inline uint32_t native_stack(struct native_load *load, uint32_t native, uint32_t script) {
    return model_stack_index(load->model, id_map_get(&load->frames, native),
                             id_map_get(&load->frames, script));
}

static inline uint8_t native_memory_kind(uint8_t code) {
    return code < MEMORY_KIND_COUNT ? code : MEMORY_UNKNOWN;
}

#define FOR_EACH_ROW(row, chunk, KIND, name)                                                       \
    for (const struct record_##name *row = (const void *)(chunk)->rows[RECORD_##KIND].data,        \
                                    *past = row ? row + chunk_row_count(chunk, RECORD_##KIND)      \
                                                : row;                                             \
         row != past; row++)

struct native_load *native_load_new(struct model *model, const struct model_window *window);
void native_load_free(struct native_load *load);

/* The definitions and facts. They come first, since a chunk's string ids hold only within it. */
void native_load_definitions(struct native_load *load, const struct chunk *chunk);

struct native_accesses *native_accesses_new(void);
void native_accesses_free(struct native_accesses *state);

/* Buffers, lists, nodes and hashes. Until the next chunk, its lists can then be had by number. */
void native_load_accesses(struct native_load *load, const struct chunk *chunk);
uint32_t native_access_list(const struct native_load *load, uint32_t number);

/* The events in the window, and restated allocations. The codec has NATIVE_VISITED_KINDS. */
void native_load_events(struct native_load *load, const struct chunk *chunk,
                        struct chunk_codec *codec);

/* One call, whatever its time, of the chunk whose definitions and accesses were loaded last. */
void native_add_call(struct native_load *load, const struct record_call *call);

/* For a window, before it is cropped: the calls behind its work (model/earlier_calls.h). */
void native_load_earlier_calls(struct native_load *load, struct native_file *file);

/* For a window, once it is cropped: whether most of its work comes from stacks in earlier use. */
bool native_begins_in_loop(const struct native_load *load, struct native_file *file);

/* For a window: finds CUPTI's ids of the streams that its calls name but that are idle in it. */
void native_name_idle_streams(struct native_load *load, struct native_file *file);

/* Adds what had to wait for later chunks. Calls still open count only at the trace's end. */
void native_load_last_events(struct native_load *load, bool is_trace_end);

/* Mends correlation ids that repeat, and says so. It comes before anything joins the model. */
void native_repair_ids(struct native_load *load, bool starts_with_run);

/* Joins the model, and makes one table of the tracer's streams and CUPTI's. */
void native_join_streams(struct native_load *load);

/* Ties work to a call that was under way as timing began. It needs the joined streams. */
void native_tie_calls_under_way(struct model *model);

/* A call that began in one region and returned in the next may have queued its work in between. */
void native_excuse_calls_across_gaps(struct model *model);

/* Sets the gaps, the features and the health. is_all: the model is not one part of several. */
void native_describe(struct native_load *load, const struct native_file *file, bool is_all);
