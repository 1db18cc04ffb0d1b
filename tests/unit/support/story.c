#include "story.h"
#include "cuda/calls.h"
#include "model/internal.h"

enum {
    LEGACY_STREAM_ID = 7,
    FIRST_CORRELATION = 1000,
    FIRST_NAMED_FRAME_ID = 1000000, /* above any line */
};

static string_id intern(struct model *model, const char *text) {
    return model_intern(model, text, strlen(text));
}

struct model *story_new(void) {
    struct model *model = model_new("story.zst");
    model->features = MODEL_HAS_GPU_TIMING | MODEL_HAS_STACKS | MODEL_HAS_RESULTS |
                      MODEL_HAS_EVENTS | MODEL_HAS_ALLOCATIONS | MODEL_HAS_LOAD_SPANS |
                      MODEL_HAS_PROCESS_START | MODEL_HAS_CALL_DETAILS;
    model->health.complete = model->health.ended = true;
    model->process.name = intern(model, "app");
    uint32_t device = model_device_index(model, 0);
    *MODEL_AT(model, devices, record_device, device) = (struct record_device){
        .name = intern(model, "Test GPU"),
        .memory_bytes = UINT64_C(80) << 30,
        .link_bytes_per_s = UINT64_C(62500000000),
        .major = 9,
        .sm_count = 132,
        .threads_per_sm = 2048,
        .blocks_per_sm = 32,
        .registers_per_sm = 65536,
        .shared_bytes_per_sm = 228 << 10,
        .threads_per_block = 1024,
        .shared_bytes_per_block = 48 << 10,
        .copy_engines = 3,
    };
    return model;
}

static uint32_t stream_index(struct model *model, uint32_t ordinal, uint32_t id) {
    uint32_t device = model_device_index(model, ordinal);
    uint32_t index = model_stream_index(model, device, id ? id : LEGACY_STREAM_ID);
    struct model_stream *stream = MODEL_AT(model, streams, model_stream, index);
    stream->flags |= id ? 0 : STREAM_FLAG_LEGACY;
    stream->flags_known = true;
    return index;
}

uint32_t story_stream(struct model *model, uint32_t id, uint32_t flags) {
    uint32_t index = stream_index(model, 0, id);
    MODEL_AT(model, streams, model_stream, index)->flags |= flags;
    return index;
}

/* One packed frame a line, whose id is the line. */
static uint32_t frame_at(struct model *model, uint32_t line) {
    if (!line)
        return MODEL_NONE;
    uint32_t index = 0;
    while (index < model->frames->len && MODEL_AT(model, frames, model_frame, index)->id != line)
        index++;
    if (index == model->frames->len) {
        struct model_frame frame = {.id = line,
                                    .caller = MODEL_NONE,
                                    .module = MODEL_NONE,
                                    .first_symbol = model->symbols->len,
                                    .symbol_count = 1};
        struct model_symbol symbol = {intern(model, "main"), intern(model, STORY_FILE), 0, line};
        g_array_append_val(model->frames, frame);
        g_array_append_val(model->symbols, symbol);
    }
    return index;
}

static uint32_t module_index(struct model *model, const char *path) {
    struct model_module module = {intern(model, path)};
    for (uint32_t i = 0; i < model->modules->len; i++)
        if (MODEL_AT(model, modules, model_module, i)->path == module.path)
            return i;
    g_array_append_val(model->modules, module);
    return model->modules->len - 1;
}

/* The innermost of the frames that the text lists. Equal texts share a frame. */
static uint32_t named_frame(struct model *model, const char *text, bool is_script) {
    if (!text)
        return MODEL_NONE;
    uint32_t id = FIRST_NAMED_FRAME_ID + intern(model, text);
    for (uint32_t i = 0; i < model->frames->len; i++)
        if (MODEL_AT(model, frames, model_frame, i)->id == id)
            return i;
    g_auto(GStrv) chain = g_strsplit(text, " < ", 2);
    g_auto(GStrv) parts = g_strsplit(chain[0], ":", is_script ? 3 : 2);
    struct model_frame frame = {
        .id = id, .caller = named_frame(model, chain[1], is_script), .module = MODEL_NONE};
    if (is_script) {
        frame.first_symbol = model->symbols->len;
        frame.symbol_count = 1;
        struct model_symbol symbol = {intern(model, parts[2]), intern(model, parts[0]), 0,
                                      g_ascii_strtoull(parts[1], NULL, 10)};
        g_array_append_val(model->symbols, symbol);
    } else {
        frame.address = id;
        frame.module = module_index(model, parts[0]);
        frame.exported = intern(model, parts[1]);
    }
    g_array_append_val(model->frames, frame);
    return model->frames->len - 1;
}

static uint32_t stack_of(struct model *model, const struct story_event *event) {
    uint32_t native = frame_at(model, event->line),
             script = named_frame(model, event->script, true);
    if (event->library) {
        g_autofree char *text = g_strdup_printf("%s:entry_%u", event->library, event->line);
        uint32_t caller = native;
        native = named_frame(model, text, false);
        g_array_index(model->frames, struct model_frame, native).caller = caller;
    }
    return event->line || event->script ? model_stack_index(model, native, script) : MODEL_NONE;
}

static const char *usual_name(enum call_kind kind, bool is_async) {
    static const char *const names[CALL_KIND_COUNT][2] = {
        [CALL_INIT] = {"cuInit"},
        [CALL_LAUNCH] = {"cudaLaunchKernel"},
        [CALL_GRAPH_LAUNCH] = {"cudaGraphLaunch"},
        [CALL_COPY] = {"cudaMemcpy", "cudaMemcpyAsync"},
        [CALL_MEMSET] = {"cudaMemset", "cudaMemsetAsync"},
        [CALL_ALLOC] = {"cudaMalloc", "cudaMallocAsync"},
        [CALL_FREE] = {"cudaFree", "cudaFreeAsync"},
        [CALL_STREAM_SYNC] = {"cudaStreamSynchronize"},
        [CALL_STREAM_WAIT] = {"cudaStreamWaitEvent"},
        [CALL_EVENT_RECORD] = {"cudaEventRecord"},
        [CALL_EVENT_SYNC] = {"cudaEventSynchronize"},
        [CALL_DEVICE_SYNC] = {"cudaDeviceSynchronize"},
    };
    const char *name = names[kind][is_async && names[kind][1]];
    return name ? name : call_traits[kind].name;
}

static struct story_event with_defaults(struct story_event event) {
    event.until = event.until ? event.until : event.at + 1;
    event.kernel = event.kernel ? event.kernel : "kernel";
    event.blocks = event.blocks ? event.blocks : 1;
    event.threads = event.threads ? event.threads : 32;
    return event;
}

static uint32_t buffer_at(struct model *model, uint64_t address) {
    for (uint32_t i = model->buffers->len; i-- > 0;) {
        const struct model_buffer *buffer = model_buffer(model, i);
        if (buffer->kind == MEMORY_PAGEABLE ? address >= PAGEABLE_BUFFER(0)
                                            : address - buffer->address < buffer->bytes)
            return i;
    }
    struct model_buffer buffer = {0, BUFFER(address >> 32), BUFFER(1), MODEL_NONE,
                                  .kind =
                                      address < PINNED_BUFFER(0) ? MEMORY_DEVICE : MEMORY_PINNED};
    if (address >= PAGEABLE_BUFFER(0))
        buffer = (struct model_buffer){0, 0, UINT64_MAX, MODEL_NONE, .kind = MEMORY_PAGEABLE};
    return model_add_buffer(model, buffer);
}

static uint32_t access_list_of(struct model *model, const struct story_event *event) {
    if (!event->touches)
        return 0;
    g_autoptr(GArray) accesses = ARRAY_NEW(struct model_access);
    for (const struct story_touch *touch = event->touches; touch->address; touch++) {
        uint32_t buffer = buffer_at(model, touch->address);
        struct model_access access = {touch->address - model_buffer(model, buffer)->address,
                                      touch->bytes,
                                      buffer,
                                      touch->pitch,
                                      touch->row_bytes,
                                      touch->bytes ? ACCESS_NO_PARAMETER : accesses->len,
                                      touch->mode,
                                      touch->traits,
                                      touch->element_bytes};
        g_array_append_val(accesses, access);
    }
    return model_add_accesses(model, (void *)accesses->data, accesses->len, event->touch_flags);
}

void story_add_op(struct model *model, enum op_kind kind, struct story_event event) {
    event = with_defaults(event);
    struct op_row row = {.start_ns = US(event.gpu_at),
                         .end_ns = US(event.gpu_until),
                         .stream = stream_index(model, event.device, event.stream),
                         .correlation = event.correlation,
                         .accesses = access_list_of(model, &event),
                         .channel = event.channel,
                         .kind = kind};
    if (kind == OP_KERNEL)
        row.detail = (struct op_detail){.name = intern(model, event.kernel),
                                        .grid = {event.blocks, 1, 1},
                                        .block = {event.threads, 1, 1},
                                        .registers = 16};
    else
        row.detail = (struct op_detail){
            .bytes = event.bytes, .source = event.source, .destination = event.destination};
    row.detail.graph = event.graph;
    model_add_op(model, &row);
}

uint32_t story_add_call(struct model *model, enum call_kind kind, struct story_event event) {
    event = with_defaults(event);
    if (!event.correlation)
        event.correlation = FIRST_CORRELATION + model->calls.count;
    const char *name = event.name ? event.name : usual_name(kind, event.flags & CALL_FLAG_ASYNC);
    struct call_row row = {.start_ns = US(event.at),
                           .end_ns = US(event.until),
                           .name = intern(model, name),
                           .thread = model_thread_index(model, event.thread),
                           .stream = stream_index(model, event.device, event.stream),
                           .stack = stack_of(model, &event),
                           .correlation = event.correlation,
                           .result = event.result,
                           .flags = event.flags |
                                    (g_str_has_prefix(name, "cuda") ? CALL_FLAG_RUNTIME : 0),
                           .kind = kind,
                           .args = {event.object, event.other, event.bytes, .source = event.source,
                                    .destination = event.destination}};
    if (kind == CALL_LAUNCH)
        row.args = (struct call_args){event.object,         event.other,
                                      event.bytes,          intern(model, event.kernel),
                                      {event.blocks, 1, 1}, {event.threads, 1, 1}};
    model_add_call(model, &row);
    model_add_content(model, event.correlation, event.content, event.content >> 32);
    if (kind == CALL_ALLOC && !event.result)
        model_add_buffer(model, (struct model_buffer){row.start_ns, event.object, event.bytes,
                                                      row.stack, .flags = event.touch_flags,
                                                      .kind = event.destination ?: MEMORY_DEVICE});
    static const uint8_t op_kinds[CALL_KIND_COUNT] = {
        [CALL_COPY] = OP_COPY, [CALL_MEMSET] = OP_MEMSET, [CALL_HOST_FUNCTION] = OP_HOST_FUNCTION};
    if (event.gpu_until)
        story_add_op(model, op_kinds[kind], event);
    return event.correlation;
}

void story_add_span(struct model *model, enum span_kind kind, struct story_event event) {
    event = with_defaults(event);
    struct model_span span = {
        US(event.at), US(event.until),   model_thread_index(model, event.thread),
        MODEL_NONE,   event.correlation, kind};
    g_array_append_val(model->spans, span);
}

void story_add_range(struct model *model, struct story_event event) {
    event = with_defaults(event);
    struct model_range range = {US(event.at), US(event.until),
                                model_thread_index(model, event.thread), intern(model, event.name),
                                event.flags};
    g_array_append_val(model->ranges, range);
}

void story_add_sample(struct model *model, struct story_sample told) {
    const int64_t period_ns = US(STORY_PERIOD_US);
    model->sampling = (struct model_sampling){period_ns, .cpu_count = 16};
    struct model_host_sample sample = {
        .start_ns = (US(told.at) + period_ns - 1) / period_ns * period_ns,
        .end_ns = (US(told.until) - 1) / period_ns * period_ns,
        .stack = MODEL_NONE,
        .holder = MODEL_NONE,
        .system_call = told.system_call ? intern(model, told.system_call) : 0,
        .state = told.system_call && !told.state ? THREAD_SLEEPING : told.state,
        .target = told.target,
        .flags = told.flags};
    if (sample.end_ns < sample.start_ns)
        return;
    sample.thread = interner_add(&model->builder->sampled_thread_ids, &told.thread);
    if (told.holder)
        sample.holder = interner_add(&model->builder->sampled_thread_ids, &told.holder);
    struct model_stack stack = {told.native ? named_frame(model, told.native, false)
                                            : frame_at(model, told.line),
                                named_frame(model, told.script, true)};
    if (told.native || told.line || told.script)
        sample.stack = interner_add(&model->builder->sampled_stacks, &stack);
    g_array_append_val(model->host_samples, sample);
}
