#include "analysis/data/dependencies.h"

#include "analysis/data/causality.h"
#include "analysis/data/history.h"

#define EVERYTHING ((struct byte_span){0, UINT64_MAX})

/* A staged buffer's slots are taken to lie one after another, past its end. */
struct rotation {
    uint8_t slot_count, slot;
};

struct tracing {
    const struct model *model;
    const struct footprints *footprints;
    struct dependencies *dependencies;
    struct history *cores, *reaches;
    uint32_t *slots; /* by call: where it was last listed */
    /* Stand-ins for buffers: all memory, and all that has BUFFER_USE_GLOBAL. */
    uint32_t any_memory, globals;
    struct rotation *rotations; /* by buffer */
};

static void add(struct tracing *tracing, uint32_t call, struct dependency dependency) {
    GArray *all = tracing->dependencies->all;
    uint32_t *slot = &tracing->slots[dependency.earlier];
    struct dependency *listed = *slot >= tracing->dependencies->first[call] && *slot < all->len
                                    ? &g_array_index(all, struct dependency, *slot)
                                    : NULL;
    if (!listed || listed->earlier != dependency.earlier) {
        *slot = all->len;
        g_array_append_val(all, dependency);
    } else if (dependency.tie > listed->tie) {
        *listed = dependency;
    }
}

static void on_reach(struct party earlier, struct party later, uint32_t buffer, void *data) {
    struct tracing *tracing = data;
    add(tracing, later.call,
        (struct dependency){earlier.call, buffer < tracing->any_memory ? buffer : MODEL_NONE});
}

/* One kernel with one pointer and a grid for only a part may be told by an index which part. */
static bool may_be_indexed(const struct touch *a, const struct touch *b) {
    return a->role != MODEL_NONE && a->role == b->role && a->core.begin == b->core.begin &&
           a->core.end - a->core.begin <= (a->reach.end - a->reach.begin) / 2;
}

/* A result that goes back to where its input came from needs no second buffer on the host. */
static bool returns_in_place(const struct model *model, const struct touch *first,
                             const struct touch *second) {
    return first->flags & second->flags & TOUCH_IS_EXACT && !(first->flags & TOUCH_WRITES) &&
           memory_is_host(model_buffer(model, first->access->buffer)->kind) &&
           span_holds(first->core, second->core) && span_holds(second->core, first->core);
}

static enum tie tie_of_cores(const struct tracing *tracing, struct party earlier,
                             struct party later) {
    if (earlier.touch == MODEL_NONE || later.touch == MODEL_NONE)
        return TIE_SHARED;
    const struct touch *first = touch_at(tracing->footprints, earlier.touch),
                       *second = touch_at(tracing->footprints, later.touch);
    const uint8_t *kinds = tracing->model->ops.kind;
    if (may_be_indexed(first, second) || !spans_meet(first->core, second->core))
        return TIE_POSSIBLE;
    if (tracing->rotations[second->access->buffer].slot_count &&
        staging_refills(tracing->model, later.op, second))
        return TIE_REFILLED;
    if (returns_in_place(tracing->model, first, second))
        return TIE_SHARED;
    bool refills = kinds[later.op] == OP_COPY && second->flags & TOUCH_WRITES,
         follows_copy = kinds[earlier.op] == OP_COPY && !(first->flags & TOUCH_WRITES);
    return refills || follows_copy ? TIE_REUSED : TIE_SHARED;
}

static void on_core(struct party earlier, struct party later, uint32_t buffer, void *data) {
    add(data, later.call,
        (struct dependency){earlier.call, buffer, tie_of_cores(data, earlier, later)});
}

static struct byte_span in_slot(const struct tracing *tracing, uint32_t buffer,
                                struct byte_span span) {
    /* The gap between two slots is for a halo. */
    uint64_t start =
        tracing->rotations[buffer].slot * (model_buffer(tracing->model, buffer)->bytes + 1);
    return (struct byte_span){start + span.begin, start + span.end};
}

/* A tally's updates commute, as reads do, and everything else must keep its place among them. */
static void follow_touch(struct tracing *tracing, struct party party) {
    const struct touch *touch = touch_at(tracing->footprints, party.touch);
    uint32_t buffer = touch->access->buffer;
    uint8_t uses = tracing->footprints->buffer_uses[buffer];
    bool writes =
        uses & BUFFER_USE_TALLY ? !(touch->flags & TOUCH_IS_TALLY) : touch->flags & TOUCH_MAY_WRITE;
    struct rotation *rotation = &tracing->rotations[buffer];
    if (rotation->slot_count && staging_refills(tracing->model, party.op, touch))
        rotation->slot = (rotation->slot + 1) % rotation->slot_count;
    history_add(tracing->cores, party, buffer, in_slot(tracing, buffer, touch->core), writes);
    struct byte_span reach = touch->reach;
    if (touch->flags & TOUCH_MAY_READ_HALO)
        reach = (struct byte_span){reach.begin - (reach.begin > 0), reach.end + 1};
    if (uses & BUFFER_USE_VAGUE)
        history_add(tracing->reaches, party, buffer, in_slot(tracing, buffer, reach), writes);
    party.touch = MODEL_NONE;
    if (uses & BUFFER_USE_GLOBAL && touch->flags & (TOUCH_IS_EXACT | TOUCH_MAY_WRITE))
        history_add(tracing->reaches, party, tracing->globals, EVERYTHING, true);
}

static void follow_op(struct tracing *tracing, uint32_t call, uint32_t op) {
    const struct footprint *footprint = footprint_of(tracing->footprints, op);
    struct party unseen = {call, op, MODEL_NONE};
    FOR_EACH_TOUCH(touch, footprint)
        follow_touch(tracing, (struct party){call, op, touch});
    if (tracing->footprints->flags & FOOTPRINT_IS_OPAQUE)
        history_add(tracing->reaches, unseen, tracing->any_memory, EVERYTHING,
                    footprint->flags & FOOTPRINT_IS_OPAQUE);
    if (tracing->footprints->has_globals && tracing->model->ops.kind[op] == OP_KERNEL)
        history_add(tracing->reaches, unseen, tracing->globals, EVERYTHING,
                    tracing->footprints->has_global_arrays &&
                        footprint->flags & FOOTPRINT_IS_BLANK);
}

GHashTable *stream_ordered_buffers(const struct model *model) {
    GHashTable *buffers = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < model->buffers->len; i++) {
        uint32_t calls[] = {model_buffer(model, i)->alloc_call, model_buffer(model, i)->free_call};
        for (size_t j = 0; j < G_N_ELEMENTS(calls); j++)
            if (calls[j] != MODEL_NONE && call_is_in_stream_order(model, calls[j]))
                table_set(buffers, calls[j] + 1, i + 1);
    }
    return buffers;
}

struct dependencies *dependencies_new(const struct footprints *footprints, const GArray *staged) {
    const struct model *model = footprints->model;
    struct dependencies *dependencies = g_new(struct dependencies, 1);
    *dependencies =
        (struct dependencies){g_new(uint32_t, (size_t)model->calls.count + 1),
                              g_array_sized_new(FALSE, FALSE, sizeof(struct dependency), 1)};
    g_autofree uint32_t *slots = g_new0(uint32_t, model->calls.count);
    g_autoptr(GHashTable) pooled = stream_ordered_buffers(model);
    g_autofree struct rotation *rotations = g_new0(struct rotation, model->buffers->len);
    if (staged)
        ARRAY_EACH(const struct staged_buffer, one, staged)
            rotations[one->buffer].slot_count = one->slot_count;
    struct tracing tracing = {
        model,
        footprints,
        dependencies,
        history_new(footprints->touches->len, EFFORT_FOR_CORES, on_core, &tracing),
        history_new(footprints->touches->len, EFFORT_FOR_REACHES, on_reach, &tracing),
        slots,
        model->buffers->len,
        model->buffers->len + 1,
        rotations};
    for (uint32_t call = 0; call < model->calls.count; call++) {
        dependencies->first[call] = dependencies->all->len;
        for (uint32_t op = model->calls.first_op[call]; op != MODEL_NONE;
             op = model->ops.next_op[op])
            follow_op(&tracing, call, op);
        uint32_t buffer =
            call_has(model, call, TRAIT_CHANGES_MEMORY) ? table_get(pooled, call + 1) : 0;
        if (buffer)
            history_add(tracing.cores, (struct party){call, MODEL_NONE, MODEL_NONE}, buffer - 1,
                        EVERYTHING, true);
    }
    dependencies->first[model->calls.count] = dependencies->all->len;
    history_free(tracing.cores);
    history_free(tracing.reaches);
    return dependencies;
}

void dependencies_free(struct dependencies *dependencies) {
    g_free(dependencies->first);
    g_array_unref(dependencies->all);
    g_free(dependencies);
}
