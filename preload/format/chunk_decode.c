#include <string.h>

#include "format/chunk.h"
#include "format/columns.h"

static const char out_of_memory[] = "out of memory";
static const char ends_early[] = "its tables end early";

struct cursor {
    const unsigned char *at;
    size_t left_bytes;
};

static const unsigned char *take(struct cursor *cursor, size_t size_bytes) {
    if (size_bytes > cursor->left_bytes)
        return NULL;
    cursor->at += size_bytes;
    cursor->left_bytes -= size_bytes;
    return cursor->at - size_bytes;
}

static bool take_into(struct cursor *cursor, void *out, size_t size_bytes) {
    const unsigned char *bytes = take(cursor, size_bytes);
    if (bytes)
        memcpy(out, bytes, size_bytes);
    return bytes != NULL;
}

static void join_planes(const unsigned char *planes, unsigned plane_mask, size_t row_count,
                        uint64_t *values) {
    memset(values, 0, row_count * sizeof *values);
    for (int byte = 0; byte < 8; byte++) {
        if (!(plane_mask >> byte & 1))
            continue;
        for (size_t i = 0; i < row_count; i++)
            values[i] |= (uint64_t)planes[i] << byte * 8;
        planes += row_count;
    }
}

static void store_values(const uint64_t *values, size_t row_count, enum column_coding coding,
                         const struct field_layout *field, unsigned char *row, size_t stride) {
    uint64_t expected = 0;
    for (size_t i = 0; i < row_count; i++, row += stride) {
        uint64_t value = coding == CODING_PLAIN ? values[i] : expected + zigzag_decode(values[i]);
        field_set(field, row, value);
        expected = coding == CODING_AFTER_END ? value + field_get(field - 1, row) : value;
    }
}

static const char *read_table(struct chunk_codec *codec, struct cursor *cursor,
                              const struct table_header *table, struct chunk *chunk) {
    static const struct record_layout unknown = {0};
    bool known = table->kind < RECORD_KIND_COUNT;
    const struct record_layout *layout = known ? &record_layouts[table->kind] : &unknown;
    size_t row_count = table->row_count;
    size_t rows_bytes = row_count * layout->size_bytes;
    codec->values.size_bytes = 0;
    uint64_t *values = buffer_extend(&codec->values, row_count * sizeof *values);
    unsigned char *rows = known ? buffer_extend(&chunk->rows[table->kind], rows_bytes) : NULL;
    if (!values || (known && !rows))
        return out_of_memory;
    if (known)
        memset(rows, 0, rows_bytes);

    for (int i = 0; i < table->column_count; i++) {
        struct column_header column;
        if (!take_into(cursor, &column, sizeof column))
            return ends_early;
        const unsigned char *planes =
            take(cursor, row_count * __builtin_popcount(column.plane_mask));
        if (!planes)
            return ends_early;
        if (!known || i >= layout->field_count)
            continue;
        if (column.coding > CODING_AFTER_END || (column.coding == CODING_AFTER_END && i == 0))
            return "a column has an unknown coding";
        if (column.coding == CODING_PLAIN && !column.plane_mask)
            continue;
        join_planes(planes, column.plane_mask, row_count, values);
        store_values(values, row_count, column.coding, &layout->fields[i], rows,
                     layout->size_bytes);
    }
    return NULL;
}

static const char *check_strings(const struct chunk *chunk) {
    size_t total_bytes = 0;
    for (size_t i = 0; i < chunk_row_count(chunk, RECORD_STRING); i++) {
        const struct record_string *string = chunk_row(chunk, RECORD_STRING, i);
        if (string->size_bytes > STRING_MAX_BYTES)
            return "a string is longer than the limit of 64 KiB";
        total_bytes += string->size_bytes;
    }
    return total_bytes == chunk->text.size_bytes ? NULL : "its strings do not match its text";
}

static const char *read_tables(struct chunk_codec *codec, struct chunk *chunk) {
    struct cursor cursor = {codec->raw.data, codec->raw.size_bytes};
    uint32_t text_bytes;
    if (!take_into(&cursor, &text_bytes, sizeof text_bytes))
        return ends_early;
    const unsigned char *text = take(&cursor, text_bytes);
    if (!text)
        return ends_early;
    if (!buffer_append(&chunk->text, text, text_bytes))
        return out_of_memory;

    size_t total_rows = 0;
    while (cursor.left_bytes) {
        struct table_header table;
        if (!take_into(&cursor, &table, sizeof table))
            return ends_early;
        total_rows += table.row_count;
        if (total_rows > CHUNK_MAX_ROWS)
            return "it has more than the limit of 1,048,576 records";
        const char *problem = read_table(codec, &cursor, &table, chunk);
        if (problem)
            return problem;
    }
    return check_strings(chunk);
}

const char *chunk_decode(struct chunk_codec *codec, const struct chunk_index *index,
                         const void *frame, struct chunk *chunk) {
    chunk_clear(chunk);
    codec->raw.size_bytes = 0;
    if (!codec->decompressor)
        codec->decompressor = ZSTD_createDCtx();
    if (!codec->decompressor || !buffer_extend(&codec->raw, index->raw_bytes))
        return out_of_memory;
    size_t raw_bytes = ZSTD_decompressDCtx(codec->decompressor, codec->raw.data, index->raw_bytes,
                                           frame, index->stored_bytes);
    if (ZSTD_isError(raw_bytes))
        return ZSTD_getErrorName(raw_bytes);
    if (raw_bytes != index->raw_bytes)
        return "its size is not the one in its index";
    return read_tables(codec, chunk);
}
