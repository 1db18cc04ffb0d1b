#include "analysis/data/staging.h"

#define MIN_REFILLS 3 /* fewer are set-up, and no pipeline */

/* From its first refill on. */
struct buffer_state {
    uint64_t last_source;
    uint32_t first_refill, refill_count, blocking_count, stream;
    bool is_downloaded, is_ruled_out;
};

bool staging_refills(const struct model *model, uint32_t op, const struct touch *touch) {
    const struct model_access *access = touch->access;
    const struct model_buffer *buffer = model_buffer(model, access->buffer);
    uint32_t call = model->ops.call[op];
    return model->ops.kind[op] == OP_COPY && call != MODEL_NONE &&
           model->calls.kind[call] == CALL_COPY && model->calls.first_op[call] == op &&
           model->ops.next_op[op] == MODEL_NONE &&
           memory_is_host(model_op_detail(model, op)->source) && access->mode == ACCESS_WRITE &&
           !access->offset && access->bytes && access->bytes == buffer->bytes && !access->pitch &&
           !(access->traits & ACCESS_HAS_HOLES);
}

/* Only then is every use of it among the operations' arguments. */
static bool is_plain(const struct footprints *footprints, uint32_t index) {
    const struct model_buffer *buffer = model_buffer(footprints->model, index);
    return (buffer->kind == MEMORY_DEVICE || buffer->kind == MEMORY_POOL) && !buffer->flags &&
           !(footprints->buffer_uses[index] & BUFFER_USE_GLOBAL);
}

static uint64_t source_of(const struct model *model, uint32_t op) {
    FOR_EACH_ACCESS(access, model, model_op_accesses(model, op))
        if (access->mode == ACCESS_READ)
            return model_access_address(model, access);
    return 0;
}

/*
 * One source twice in a row is either a repeat, or is rewritten by the host, which no trace shows.
 * And an upload that the host still waits for may be a hand-over of that kind.
 */
static void note_refill(const struct model *model, struct buffer_state *state, uint32_t op,
                        uint32_t changes) {
    uint32_t call = model->ops.call[op];
    bool blocks = !(model->calls.flags[call] & CALL_FLAG_ASYNC) && !(changes & CHANGE_NO_WAIT);
    if (state->refill_count++) {
        state->is_ruled_out |= source_of(model, op) == state->last_source;
        state->blocking_count += blocks;
    } else {
        state->first_refill = call;
        state->stream = model->ops.stream[op];
    }
    state->last_source = source_of(model, op);
}

/* A graph holds on to its addresses, and a copy of a part leaves the rest from an earlier round. */
static void note_touch(const struct model *model, struct buffer_state *state, uint32_t op,
                       const struct touch *touch, uint32_t changes) {
    uint32_t call = model->ops.call[op];
    bool refills = changes && staging_refills(model, op, touch);
    if (refills)
        note_refill(model, state, op, changes);
    if (!state->refill_count)
        return;
    bool is_copy = model->ops.kind[op] == OP_COPY, writes = touch->flags & TOUCH_MAY_WRITE;
    state->is_downloaded |=
        is_copy && !writes && changes && memory_is_host(model_op_detail(model, op)->destination);
    state->is_ruled_out |= model->ops.stream[op] != state->stream ||
                           model->calls.kind[call] == CALL_GRAPH_LAUNCH ||
                           (is_copy && writes && !refills);
}

GArray *staging_find(const struct footprints *footprints, const GArray *edits) {
    const struct model *model = footprints->model;
    g_autofree uint32_t *changes = g_new0(uint32_t, model->calls.count);
    g_autofree struct buffer_state *states = g_new0(struct buffer_state, model->buffers->len);
    ARRAY_EACH(const struct replay_edit, edit, edits)
        changes[edit->call] |= edit->change;
    uint32_t past_opaque = 0; /* work that may keep a pointer to the buffer lies before this call */
    for (uint32_t call = 0; call < model->calls.count; call++)
        for (uint32_t op = model->calls.first_op[call]; op != MODEL_NONE;
             op = model->ops.next_op[op]) {
            const struct footprint *footprint = footprint_of(footprints, op);
            past_opaque = footprint->flags & FOOTPRINT_IS_OPAQUE ? call + 1 : past_opaque;
            FOR_EACH_TOUCH(index, footprint) {
                const struct touch *touch = touch_at(footprints, index);
                note_touch(model, &states[touch->access->buffer], op, touch, changes[call]);
            }
        }
    GArray *staged = ARRAY_NEW(struct staged_buffer);
    for (uint32_t i = 0; i < model->buffers->len; i++) {
        const struct buffer_state *state = &states[i];
        if (state->refill_count >= MIN_REFILLS && !state->is_ruled_out &&
            state->blocking_count <= state->refill_count / 2 &&
            state->first_refill >= past_opaque && is_plain(footprints, i))
            g_array_append_vals(
                staged, &(struct staged_buffer){i, state->first_refill, 2 + state->is_downloaded},
                1);
    }
    return staged;
}
