#include "analysis/data/races.h"

#include "analysis/data/causality.h"
#include "analysis/data/dependencies.h"
#include "format/hash.h"

#define MIN_CLOSE_CALLS 3 /* in a loop, a margin that only timing provides is no set-up */
#define MAX_SLOTS 4       /* a buffer that is so many times its grid may be a ring of slots */

/* What stands between an unordered pair and its being a race. */
enum evidence {
    EVIDENCE_NONE,
    EVIDENCE_STRONG,
    EVIDENCE_IF_UNUSED,   /* that nothing gets the written data in order */
    EVIDENCE_IF_UNPOLLED, /* that the scalar is not a progress counter */
};

struct suspect {
    struct party earlier, later;
    uint32_t buffer;
    enum evidence evidence;
};

struct buffer_state {
    struct party first_writer;     /* other than a memset */
    uint32_t last_writer_plus_one; /* an operation */
    uint32_t last_read_writer_plus_one;
    bool is_written, is_copied_to, is_cleared, has_several_writing_streams, is_polled;
};

struct search {
    const struct graph *graph;
    const struct model *model;
    const struct footprints *footprints;
    struct causality *causality;
    /* In the first only exact ranges write, so that no kernel's guessed reach hides one. */
    struct history *exact, *all;
    struct buffer_state *buffers;
    uint8_t *is_used;   /* by call: something has read in order what it wrote */
    uint8_t *is_repeat; /* by call: an upload of the bytes that are there already */
    uint32_t *last_ops; /* by stream, plus one */
    GArray *suspects;
    bool has_signals;
};

static const struct touch *touch_of(const struct search *search, struct party party) {
    return party.touch == MODEL_NONE ? NULL : touch_at(search->footprints, party.touch);
}

static bool is_exact(const struct search *search, struct party party) {
    return party.touch == MODEL_NONE || touch_of(search, party)->flags & TOUCH_IS_EXACT;
}

static bool is_scalar(const struct search *search, uint32_t buffer) {
    return model_buffer(search->model, buffer)->bytes <= MAX_SCALAR_BYTES;
}

static bool may_be_unused(const struct touch *touch) {
    return touch->flags & TOUCH_MAY_BE_UNUSED;
}

static bool may_signal(const struct search *search, struct party party) {
    return party.touch != MODEL_NONE &&
           footprint_of(search->footprints, party.op)->flags & FOOTPRINT_MAY_SIGNAL;
}

/* Through a flag in memory, work can also wait for work that is issued after it. */
static bool is_unordered(const struct search *search, struct party earlier, struct party later) {
    const struct model *model = search->model;
    if (causality_of_work(search->causality, earlier.call) != IS_UNORDERED ||
        may_signal(search, earlier))
        return false;
    uint32_t streams[] = {graph_call_stream(search->graph, earlier.call),
                          graph_call_stream(search->graph, later.call)};
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++)
        if (streams[i] == MODEL_NONE || !model_stream(model, streams[i])->flags_known)
            return false;
    return !search->has_signals || earlier.op == MODEL_NONE || later.op == MODEL_NONE ||
           model->ops.start_ns[earlier.op] < model->ops.end_ns[later.op];
}

/* Two spans overlap, but rows with one pitch may still be different columns. */
static bool have_common_bytes(const struct model_access *a, const struct model_access *b) {
    if ((a->traits | b->traits) & ACCESS_HAS_HOLES)
        return false;
    if (!a->pitch && !b->pitch)
        return true;
    if (a->pitch && b->pitch && a->pitch != b->pitch)
        return a->offset == b->offset;
    const struct model_access *first = a->offset <= b->offset ? a : b, *second = first == a ? b : a;
    if (!first->pitch)
        return true;
    uint64_t column = (second->offset - first->offset) % first->pitch;
    return column < first->row_bytes ||
           column + (second->pitch ? second->row_bytes : second->bytes) > first->pitch;
}

/* Either order leaves the same bytes, as far as can be told. */
static bool write_alike(const struct search *search, struct party a, struct party b) {
    const struct model_ops *ops = &search->model->ops;
    return ops->kind[a.op] == ops->kind[b.op] &&
           (ops->kind[a.op] == OP_MEMSET ||
            (ops->kind[a.op] == OP_COPY && ops->accesses[a.op] == ops->accesses[b.op]));
}

/* A kernel may be given both of two buffers that are filled in turn, and use only one. */
static bool is_given_twin(const struct search *search, struct party kernel, struct party copy) {
    const struct model *model = search->model;
    uint32_t buffer = touch_of(search, copy)->access->buffer;
    FOR_EACH_ACCESS(access, model, model_op_accesses(model, kernel.op))
        if (access->buffer != buffer && access->mode == touch_of(search, kernel)->access->mode &&
            model_buffer(model, access->buffer)->bytes == model_buffer(model, buffer)->bytes &&
            search->buffers[access->buffer].is_copied_to)
            return true;
    return false;
}

/* Whether the kernel, wherever it indexes, uses some of the exact range. */
static bool must_meet(const struct search *search, struct party kernel, struct party exact) {
    const struct touch *pointer = touch_of(search, kernel), *range = touch_of(search, exact);
    const struct model_access *access = range->access;
    if (may_be_unused(pointer) || access->pitch || access->traits & ACCESS_HAS_HOLES)
        return false;
    if (pointer->flags & TOUCH_IS_OPERAND || span_holds(range->core, pointer->reach))
        return true;
    return !(search->footprints->buffer_uses[access->buffer] & BUFFER_USE_INDEXED) &&
           access->offset == pointer->access->offset &&
           grid_fits(model_op_detail(search->model, kernel.op), pointer->access, access->bytes);
}

static enum evidence against_exact_write(const struct search *search, struct party kernel,
                                         struct party write) {
    const struct touch *pointer = touch_of(search, kernel), *range = touch_of(search, write);
    bool is_stop_flag = kernel.call < write.call && pointer->flags & TOUCH_MAY_WRITE &&
                        is_scalar(search, range->access->buffer);
    if (must_meet(search, kernel, write) && !is_stop_flag && !is_given_twin(search, kernel, write))
        return EVIDENCE_STRONG;
    return write.call < kernel.call && !(search->footprints->flags & FOOTPRINT_IS_OPAQUE) &&
                   span_holds(range->core, pointer->core)
               ? EVIDENCE_IF_UNUSED
               : EVIDENCE_NONE;
}

static void suspect(struct search *search, struct party earlier, struct party later,
                    uint32_t buffer, enum evidence evidence) {
    if (evidence != EVIDENCE_NONE)
        g_array_append_vals(search->suspects, &(struct suspect){earlier, later, buffer, evidence},
                            1);
}

static struct byte_span span_of(const struct touch *touch) {
    return touch->flags & TOUCH_IS_OPERAND ? touch->core : touch->reach;
}

static void on_exact_write(struct party earlier, struct party later, uint32_t buffer, void *data) {
    struct search *search = data;
    const struct touch *first = touch_of(search, earlier), *second = touch_of(search, later);
    if (first && second && !spans_meet(span_of(first), span_of(second)))
        return;
    if (!is_unordered(search, earlier, later)) {
        search->is_used[earlier.call] |= second && second->access->mode != ACCESS_WRITE;
        return;
    }
    enum evidence evidence;
    if (!first || !second)
        evidence = (first && may_be_unused(first)) || (second && may_be_unused(second))
                       ? EVIDENCE_NONE
                       : EVIDENCE_STRONG;
    else if (first->flags & second->flags & TOUCH_IS_EXACT)
        evidence =
            have_common_bytes(first->access, second->access) && !write_alike(search, earlier, later)
                ? EVIDENCE_STRONG
                : EVIDENCE_NONE;
    else
        evidence = first->flags & TOUCH_IS_EXACT ? against_exact_write(search, later, earlier)
                                                 : against_exact_write(search, earlier, later);
    suspect(search, earlier, later, buffer, evidence);
}

static bool has_one_pointer(const struct search *search, struct party party) {
    return footprint_of(search->footprints, party.op)->count == 1;
}

/* Code that never says const puts its inputs first. */
static bool looks_like_input(const struct search *search, struct party party) {
    const struct footprint *footprint = footprint_of(search->footprints, party.op);
    FOR_EACH_TOUCH(index, footprint)
        if (!(touch_at(search->footprints, index)->flags & TOUCH_MAY_WRITE))
            return false;
    return !(touch_of(search, party)->flags & TOUCH_WRITES) &&
           party.touch + 1 < footprint->first + footprint->count;
}

static bool is_flat(const struct search *search, struct party party) {
    const struct op_detail *kernel = model_op_detail(search->model, party.op);
    return kernel->block[1] == 1 && kernel->grid[1] == 1;
}

/*
 * Two writers may be adding atomically, which needs something to add. Or one kernel may be told
 * which part is its own, or one may set the rim of a plane and the other its inside.
 */
static bool kernels_collide(const struct search *search, struct party earlier, struct party later) {
    const struct touch *first = touch_of(search, earlier), *second = touch_of(search, later);
    uint32_t both = first->flags & second->flags;
    if (both & TOUCH_IS_OPERAND)
        return true;
    if (!(both & TOUCH_FITS_GRID) || may_be_unused(first) || may_be_unused(second) ||
        first->core.begin != second->core.begin)
        return false;
    if (!(both & TOUCH_MAY_WRITE))
        return true;
    if (first->role == second->role || is_scalar(search, first->access->buffer))
        return false;
    return looks_like_input(search, earlier) || looks_like_input(search, later) ||
           ((has_one_pointer(search, earlier) || has_one_pointer(search, later)) &&
            is_flat(search, earlier) && is_flat(search, later));
}

static void note_scalar_read(struct search *search, struct party writer, struct party reader,
                             uint32_t buffer, bool is_in_order) {
    const uint32_t *threads = search->model->calls.thread;
    struct buffer_state *state = &search->buffers[buffer];
    state->is_polled |= is_in_order || state->last_read_writer_plus_one == writer.call + 1 ||
                        threads[writer.call] != threads[reader.call];
    state->last_read_writer_plus_one = writer.call + 1;
}

static void on_kernel_write(struct party earlier, struct party later, uint32_t buffer, void *data) {
    struct search *search = data;
    const struct touch *first = touch_of(search, earlier), *second = touch_of(search, later);
    const uint32_t exact_write = TOUCH_IS_EXACT | TOUCH_WRITES;
    if ((first->flags & exact_write) == exact_write ||
        (second->flags & exact_write) == exact_write ||
        !spans_meet(span_of(first), span_of(second)))
        return;
    bool races = is_unordered(search, earlier, later);
    if (!((first->flags | second->flags) & TOUCH_IS_EXACT)) {
        if (races && kernels_collide(search, earlier, later))
            suspect(search, earlier, later, buffer, EVIDENCE_STRONG);
        return;
    }
    bool reads_later = second->flags & TOUCH_IS_EXACT;
    if (reads_later && is_scalar(search, buffer))
        note_scalar_read(search, earlier, later, buffer, !races);
    if (races && must_meet(search, reads_later ? earlier : later, reads_later ? later : earlier))
        suspect(search, earlier, later, buffer,
                is_scalar(search, buffer) ? EVIDENCE_IF_UNPOLLED : EVIDENCE_STRONG);
}

static bool may_be_ring(const struct touch *touch) {
    uint64_t core = touch->core.end - touch->core.begin,
             reach = touch->reach.end - touch->reach.begin;
    return core < reach && core >= reach / MAX_SLOTS;
}

/* Whatever part a kernel reads, it is too early if it follows none of the buffer's writers. */
static void check_first_read(struct search *search, struct party reader) {
    const struct touch *touch = touch_of(search, reader);
    const struct model_buffer *buffer = model_buffer(search->model, touch->access->buffer);
    const struct buffer_state *state = &search->buffers[touch->access->buffer];
    if (!state->is_written || state->has_several_writing_streams ||
        touch->flags & TOUCH_MAY_WRITE || may_be_unused(touch) || buffer->flags ||
        buffer->alloc_call == MODEL_NONE || buffer_is_shared_with_host(buffer) ||
        search->footprints->flags & FOOTPRINT_IS_OPAQUE || state->first_writer.call == reader.call)
        return;
    const struct touch *written = touch_of(search, state->first_writer);
    if (written->flags & TOUCH_WRITES && !(written->flags & TOUCH_IS_EXACT) &&
        !may_be_unused(written) && written->core.begin == touch->core.begin &&
        !(state->is_cleared && may_be_ring(touch)) &&
        is_unordered(search, state->first_writer, reader))
        suspect(search, state->first_writer, reader, touch->access->buffer, EVIDENCE_STRONG);
}

/* A sample of a larger upload could miss the change. */
static bool uploads_the_same(const struct model *model, uint32_t op, uint32_t later) {
    const struct model_content *first = model_content(model, model->ops.call[op]),
                               *second = model_content(model, model->ops.call[later]);
    const struct op_detail *copy = model_op_detail(model, op);
    return model->ops.accesses[op] == model->ops.accesses[later] && first && second &&
           first->hash == second->hash && memory_is_host(copy->source) &&
           copy->bytes <= CONTENT_WHOLE_BYTES;
}

static void note_write(struct search *search, struct party party) {
    const struct model *model = search->model;
    struct buffer_state *state = &search->buffers[touch_of(search, party)->access->buffer];
    search->is_repeat[party.call] =
        model->ops.kind[party.op] == OP_COPY && state->last_writer_plus_one &&
        uploads_the_same(model, state->last_writer_plus_one - 1, party.op);
    state->last_writer_plus_one = party.op + 1;
    if (model->ops.kind[party.op] == OP_MEMSET) {
        state->is_cleared = true;
        return;
    }
    if (!state->is_written)
        state->first_writer = party;
    state->is_written = true;
    state->has_several_writing_streams |=
        model->ops.stream[party.op] != model->ops.stream[state->first_writer.op];
    state->is_copied_to |= model->ops.kind[party.op] == OP_COPY;
}

/* The driver has done with pageable memory when the call returns. */
static void follow_touch(struct search *search, struct party party) {
    const struct touch *touch = touch_of(search, party);
    uint32_t index = touch->access->buffer, flags = touch->flags;
    const struct model_buffer *buffer = model_buffer(search->model, index);
    if (buffer->kind == MEMORY_PAGEABLE ||
        (buffer->flags & BUFFER_IS_CARVED && !(flags & (TOUCH_IS_EXACT | TOUCH_IS_OPERAND))))
        return;
    struct byte_span span = span_of(touch);
    bool writes = flags & TOUCH_WRITES;
    if (!(flags & TOUCH_IS_EXACT))
        check_first_read(search, party);
    history_add(search->exact, party, index, span, writes && flags & TOUCH_IS_EXACT);
    history_add(search->all, party, index, span, writes);
    if (flags & TOUCH_MAY_WRITE)
        note_write(search, party);
}

static void follow_calls(struct search *search) {
    const struct model *model = search->model;
    g_autoptr(GHashTable) pooled = stream_ordered_buffers(model);
    for (uint32_t call = 0; call < model->calls.count; call++) {
        causality_follow(search->causality, call);
        search->has_signals |= model->calls.kind[call] == CALL_STREAM_VALUE;
        uint32_t stream = graph_call_stream(search->graph, call);
        for (uint32_t op = model->calls.first_op[call]; op != MODEL_NONE;
             op = model->ops.next_op[op]) {
            FOR_EACH_TOUCH(touch, footprint_of(search->footprints, op))
                follow_touch(search, (struct party){call, op, touch});
            search->last_ops[stream] = op + 1;
        }
        uint32_t buffer =
            call_has(model, call, TRAIT_CHANGES_MEMORY) ? table_get(pooled, call + 1) : 0;
        if (buffer && stream != MODEL_NONE)
            history_add(search->exact,
                        (struct party){call, search->last_ops[stream] - 1, MODEL_NONE}, buffer - 1,
                        (struct byte_span){0, UINT64_MAX}, true);
    }
}

/* An allocation or a free takes effect when its stream comes to it. */
static int64_t effect_ns(const struct model *model, struct party party, const int64_t *op_times) {
    if (party.touch != MODEL_NONE)
        return op_times[party.op];
    return MAX(model->calls.start_ns[party.call],
               party.op == MODEL_NONE ? 0 : model->ops.end_ns[party.op]);
}

static void count_instance(const struct search *search, struct race *race,
                           const struct suspect *instance) {
    const struct model *model = search->model;
    const uint32_t *stacks = model->calls.stack;
    if (!race->count++)
        *race = (struct race){instance->earlier, instance->later, instance->buffer, 1,
                              .is_exact = is_exact(search, instance->earlier) &&
                                          is_exact(search, instance->later)};
    int64_t end_ns = effect_ns(model, instance->earlier, model->ops.end_ns);
    race->overlap_count += effect_ns(model, instance->later, model->ops.start_ns) < end_ns;
    race->pending_count += model->calls.start_ns[instance->later.call] < end_ns;
    race->changes_data |=
        !search->is_repeat[instance->earlier.call] && !search->is_repeat[instance->later.call];
    race->goes_both_ways |= stacks[instance->later.call] != stacks[race->later.call];
}

/* The last round of a loop may fetch what it never uses, so most of a line's writes must be lost.
 */
static GHashTable *weigh_unused_writes(const struct search *search) {
    const struct model_calls *calls = &search->model->calls;
    GHashTable *margins = table_new(); /* by stack */
    g_autofree bool *is_suspect = g_new0(bool, calls->count);
    ARRAY_EACH(const struct suspect, instance, search->suspects)
        is_suspect[instance->earlier.call] |= instance->evidence == EVIDENCE_IF_UNUSED;
    for (uint32_t call = 0; search->suspects->len && call < calls->count; call++)
        if (is_suspect[call] || search->is_used[call])
            *(int64_t *)table_entry(margins, calls->stack[call], sizeof(int64_t)) +=
                search->is_used[call] ? -1 : 1;
    return margins;
}

static bool is_proven(const struct search *search, const struct suspect *instance,
                      GHashTable *margins) {
    uint32_t write = instance->earlier.call;
    if (instance->evidence == EVIDENCE_IF_UNUSED)
        return !search->is_used[write] &&
               *(int64_t *)table_find(margins, search->model->calls.stack[write]) > 0;
    return instance->evidence == EVIDENCE_STRONG || !search->buffers[instance->buffer].is_polled;
}

/* Programs take a cudaMemcpy, a cudaMemset or a new tensor at set-up to be done, and it long is. */
static bool is_settled_set_up(const struct model *model, const struct race *race) {
    uint32_t call = race->earlier.call;
    bool looks_done =
        (call_has(model, call, TRAIT_TRANSFERS) && !(model->calls.flags[call] & CALL_FLAG_ASYNC)) ||
        model_buffer(model, race->buffer)->flags & BUFFER_IS_CARVED;
    return looks_done && !race->overlap_count && race->pending_count < MIN_CLOSE_CALLS;
}

static void gather(const struct search *search, GArray *races) {
    const struct model *model = search->model;
    g_autoptr(GHashTable) margins = weigh_unused_writes(search);
    g_autoptr(GHashTable) rows = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) last_calls = g_hash_table_new(NULL, NULL); /* by the same key, plus one */
    ARRAY_EACH(const struct suspect, instance, search->suspects) {
        uint32_t a = model->calls.stack[instance->earlier.call],
                 b = model->calls.stack[instance->later.call];
        gsize key = hash_word(MIN(a, b), MAX(a, b));
        if (!is_proven(search, instance, margins) ||
            table_get(last_calls, key) == instance->later.call + 1)
            continue;
        table_set(last_calls, key, instance->later.call + 1);
        count_instance(search, table_row(rows, key, races), instance);
    }
    guint kept_count = 0;
    ARRAY_EACH(const struct race, race, races)
        if (race->changes_data && !is_settled_set_up(model, race))
            g_array_index(races, struct race, kept_count++) = *race;
    g_array_set_size(races, kept_count);
}

bool races_can_be_told(const struct model *model) {
    return !model->health.losses[LOSS_WRITER_BEHIND] && !model->health.losses[LOSS_CUPTI_DROPPED] &&
           !model->health.repeated_ids;
}

GArray *races_new(const struct graph *graph, const struct footprints *footprints) {
    const struct model *model = graph->model;
    GArray *races = g_array_new(FALSE, TRUE, sizeof(struct race));
    if (!races_can_be_told(model))
        return races;
    struct search search = {
        graph,
        model,
        footprints,
        causality_new(graph, NULL, footprints),
        history_new(footprints->touches->len, EFFORT_FOR_REACHES, on_exact_write, &search),
        history_new(footprints->touches->len, EFFORT_FOR_REACHES, on_kernel_write, &search),
        g_new0(struct buffer_state, model->buffers->len),
        g_new0(uint8_t, model->calls.count),
        g_new0(uint8_t, model->calls.count),
        g_new0(uint32_t, model->streams->len),
        ARRAY_NEW(struct suspect),
        footprints->flags & FOOTPRINT_MAY_SIGNAL};
    follow_calls(&search);
    gather(&search, races);
    causality_free(search.causality);
    history_free(search.exact);
    history_free(search.all);
    g_free(search.buffers);
    g_free(search.is_used);
    g_free(search.is_repeat);
    g_free(search.last_ops);
    g_array_unref(search.suspects);
    return races;
}
