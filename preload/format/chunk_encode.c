#include <string.h>

#include "format/chunk.h"
#include "format/columns.h"

enum {
    COMPRESSION_LEVEL = 3,
    /* A plane this long is worth a zstd block, and so a Huffman table, of its own. */
    OWN_BLOCK_MIN_BYTES = 1024,
};

static enum column_coding coding_for(const struct field_layout *field) {
    switch (field->role) {
    case FIELD_RISING:
        return CODING_DELTA;
    case FIELD_START:
        return CODING_AFTER_END;
    default:
        return CODING_PLAIN;
    }
}

/* Fills values with the column's coded form and returns the union of their bits. */
static uint64_t code_values(const struct chunk *chunk, enum record_kind kind,
                            const struct field_layout *field, uint64_t *values) {
    enum column_coding coding = coding_for(field);
    size_t row_count = chunk_row_count(chunk, kind);
    size_t stride = record_layouts[kind].size_bytes;
    const unsigned char *row = chunk->rows[kind].data;
    uint64_t expected = 0;
    uint64_t used_bits = 0;
    for (size_t i = 0; i < row_count; i++, row += stride) {
        uint64_t value = field_get(field, row);
        values[i] = coding == CODING_PLAIN ? value : zigzag_encode(value - expected);
        used_bits |= values[i];
        expected = coding == CODING_AFTER_END ? value + field_get(field - 1, row) : value;
    }
    return used_bits;
}

static bool end_block(struct chunk_codec *codec) {
    return buffer_append(&codec->block_ends, &codec->raw.size_bytes, sizeof(size_t));
}

static bool write_column(struct chunk_codec *codec, const struct chunk *chunk,
                         enum record_kind kind, const struct field_layout *field) {
    size_t row_count = chunk_row_count(chunk, kind);
    codec->values.size_bytes = 0;
    uint64_t *values = buffer_extend(&codec->values, row_count * sizeof *values);
    if (!values)
        return false;
    uint64_t used_bits = code_values(chunk, kind, field, values);

    struct column_header header = {coding_for(field), 0};
    for (int byte = 0; byte < 8; byte++)
        if (used_bits >> byte * 8 & 0xff)
            header.plane_mask |= 1 << byte;
    if (!buffer_append(&codec->raw, &header, sizeof header))
        return false;

    for (int byte = 0; byte < 8; byte++) {
        if (!(header.plane_mask >> byte & 1))
            continue;
        unsigned char *plane = buffer_extend(&codec->raw, row_count);
        if (!plane)
            return false;
        for (size_t i = 0; i < row_count; i++)
            plane[i] = (unsigned char)(values[i] >> byte * 8);
        if (row_count >= OWN_BLOCK_MIN_BYTES && !end_block(codec))
            return false;
    }
    return true;
}

static bool write_tables(struct chunk_codec *codec, const struct chunk *chunk) {
    codec->raw.size_bytes = 0;
    codec->block_ends.size_bytes = 0;
    uint32_t text_bytes = chunk->text.size_bytes;
    if (!buffer_append(&codec->raw, &text_bytes, sizeof text_bytes) ||
        !buffer_append(&codec->raw, chunk->text.data, text_bytes) || !end_block(codec))
        return false;
    for (int kind = 0; kind < RECORD_KIND_COUNT; kind++) {
        const struct record_layout *layout = &record_layouts[kind];
        struct table_header header = {kind, layout->field_count, chunk_row_count(chunk, kind)};
        if (!header.row_count)
            continue;
        if (!buffer_append(&codec->raw, &header, sizeof header))
            return false;
        for (int i = 0; i < layout->field_count; i++)
            if (!write_column(codec, chunk, kind, &layout->fields[i]))
                return false;
    }
    return end_block(codec);
}

static bool compress_blocks(struct chunk_codec *codec, ZSTD_outBuffer *out) {
    if (!codec->compressor && !(codec->compressor = ZSTD_createCCtx()))
        return false;
    ZSTD_CCtx_reset(codec->compressor, ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setPledgedSrcSize(codec->compressor, codec->raw.size_bytes);

    const size_t *ends = (const size_t *)codec->block_ends.data;
    size_t block_count = codec->block_ends.size_bytes / sizeof *ends;
    ZSTD_inBuffer in = {codec->raw.data, 0, 0};
    for (size_t i = 0; i < block_count; i++) {
        in.size = ends[i];
        ZSTD_EndDirective directive = i + 1 < block_count ? ZSTD_e_flush : ZSTD_e_end;
        if (ZSTD_compressStream2(codec->compressor, out, &in, directive) != 0)
            return false;
    }
    return true;
}

static void measure_span(const struct chunk *chunk, struct chunk_index *index) {
    index->first_ns = UINT64_MAX;
    for (int kind = 0; kind < RECORD_KIND_COUNT; kind++) {
        size_t row_count = record_layouts[kind].is_event ? chunk_row_count(chunk, kind) : 0;
        for (size_t i = 0; i < row_count; i++) {
            struct record_time time;
            memcpy(&time, chunk_row(chunk, kind, i), sizeof time);
            if (time.start_ns < index->first_ns)
                index->first_ns = time.start_ns;
            if (time.start_ns + time.duration_ns > index->last_ns)
                index->last_ns = time.start_ns + time.duration_ns;
        }
    }
    if (index->first_ns > index->last_ns)
        index->first_ns = index->last_ns;
}

bool chunk_encode(struct chunk_codec *codec, const struct chunk *chunk, uint32_t sequence,
                  uint32_t flags, struct buffer *out) {
    if (!write_tables(codec, chunk))
        return false;
    struct chunk_index index = {
        .raw_bytes = codec->raw.size_bytes, .sequence = sequence, .flags = flags};
    size_t bound_bytes = ZSTD_compressBound(codec->raw.size_bytes) + codec->block_ends.size_bytes;
    unsigned char *room = buffer_extend(out, sizeof index + bound_bytes);
    if (!room)
        return false;
    ZSTD_outBuffer frame = {room + sizeof index, bound_bytes, 0};
    if (!compress_blocks(codec, &frame))
        return false;
    out->size_bytes -= bound_bytes - frame.pos;

    index.stored_bytes = frame.pos;
    measure_span(chunk, &index);
    chunk_index_seal(&index);
    memcpy(room, &index, sizeof index);
    return true;
}
