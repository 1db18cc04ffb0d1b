#include <string.h>

#include "format/chunk.h"
#include "format/columns.h"

static const char out_of_memory[] = "out of memory";
static const char ends_early[] = "its tables end early";

enum {
    BLOCK_ROWS = 128
};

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

/* A column that is not all zeros. */
struct column {
    const struct field_layout *field;
    const unsigned char *planes;
    struct column_header header;
    uint64_t expected; /* carried from block to block */

    /* Of the present block: the planes whose bytes differ, and the others' bytes in place. */
    unsigned varying_mask;
    uint64_t shared;
};

static void survey_planes(struct column *column, size_t row_count, size_t first, size_t count) {
    const unsigned char *plane = column->planes + first;
    column->varying_mask = column->shared = 0;
    for (unsigned mask = column->header.plane_mask; mask; mask &= mask - 1, plane += row_count) {
        int byte = __builtin_ctz(mask);
        if (memcmp(plane, plane + 1, count - 1) == 0)
            column->shared |= (uint64_t)*plane << 8 * byte;
        else
            column->varying_mask |= 1u << byte;
    }
}

static bool is_constant_in_block(const struct column *column) {
    return !column->varying_mask && (column->header.coding == CODING_PLAIN ||
                                     (column->header.coding == CODING_DELTA && !column->shared));
}

static inline void join_planes(const struct column *column, size_t row_count, size_t first,
                               size_t count, uint64_t *restrict values) {
    const unsigned char *restrict plane = column->planes + first;
    for (size_t i = 0; i < count; i++)
        values[i] = column->shared;
    for (unsigned mask = column->header.plane_mask; mask; mask &= mask - 1, plane += row_count) {
        int byte = __builtin_ctz(mask);
        if (column->varying_mask >> byte & 1)
            for (size_t i = 0; i < count; i++)
                values[i] |= (uint64_t)plane[i] << 8 * byte;
    }
}

static inline void undo_differences(struct column *column, uint64_t *values, size_t count,
                                    const unsigned char *row, size_t stride) {
    uint64_t expected = column->expected;
    if (column->header.coding == CODING_DELTA) {
        for (size_t i = 0; i < count; i++)
            expected = values[i] = expected + zigzag_decode(values[i]);
    } else {
        for (size_t i = 0; i < count; i++, row += stride) {
            values[i] = expected + zigzag_decode(values[i]);
            expected = values[i] + field_get(column->field - 1, row);
        }
    }
    column->expected = expected;
}

static inline void store_values(const uint64_t *values, size_t count, size_t size_bytes,
                                unsigned char *at, size_t stride) {
    for (size_t i = 0; i < count; i++, at += stride)
        field_set(&(struct field_layout){0, size_bytes}, at, values[i]);
}

/* Inlined with constant sizes, so that its loops are vectorised and have no branches. */
static inline __attribute__((always_inline)) void decode_block(struct column *column,
                                                               size_t row_count, size_t first,
                                                               size_t count, unsigned char *row,
                                                               size_t stride) {
    uint64_t values[BLOCK_ROWS];
    join_planes(column, row_count, first, count, values);
    if (column->header.coding != CODING_PLAIN)
        undo_differences(column, values, count, row, stride);
    unsigned char *at = row + column->field->offset;
    switch (column->field->size_bytes) {
    case 8:
        store_values(values, count, 8, at, stride);
        break;
    case 4:
        store_values(values, count, 4, at, stride);
        break;
    case 2:
        store_values(values, count, 2, at, stride);
        break;
    default:
        store_values(values, count, 1, at, stride);
    }
}

/* Most fields seldom change, so a block starts as copies of one row that has the constant ones. */
static void begin_block(struct column *columns, size_t column_count, size_t row_count, size_t first,
                        size_t count, unsigned char *row, size_t stride) {
    memset(row, 0, stride);
    for (struct column *column = columns; column < columns + column_count; column++) {
        survey_planes(column, row_count, first, count);
        if (is_constant_in_block(column))
            field_set(column->field, row,
                      column->header.coding == CODING_PLAIN ? column->shared : column->expected);
    }
    for (size_t done = 1; done < count; done *= 2)
        memcpy(row + done * stride, row, (done < count - done ? done : count - done) * stride);
}

/* A block of rows at a time, so that they stay in the cache while every column is stored. */
static void decode_rows(struct column *columns, size_t column_count, size_t row_count,
                        unsigned char *rows, size_t stride) {
    for (size_t first = 0; first < row_count; first += BLOCK_ROWS) {
        size_t count = row_count - first < BLOCK_ROWS ? row_count - first : BLOCK_ROWS;
        unsigned char *row = rows + first * stride;
        begin_block(columns, column_count, row_count, first, count, row, stride);
        for (size_t i = 0; i < column_count; i++) {
            if (is_constant_in_block(&columns[i]))
                continue;
            if (count == BLOCK_ROWS)
                decode_block(&columns[i], row_count, first, BLOCK_ROWS, row, stride);
            else
                decode_block(&columns[i], row_count, first, count, row, stride);
        }
    }
}

static const char *read_table(struct chunk_codec *codec, struct cursor *cursor,
                              const struct table_header *table, struct chunk *chunk) {
    static const struct record_layout unknown = {0};
    bool known = table->kind < RECORD_KIND_COUNT;
    const struct record_layout *layout = known ? &record_layouts[table->kind] : &unknown;
    size_t row_count = table->row_count, column_count = 0;
    codec->values.size_bytes = 0;
    struct column *columns = buffer_extend(&codec->values, layout->field_count * sizeof *columns);
    if (!columns)
        return out_of_memory;

    for (int i = 0; i < table->column_count; i++) {
        struct column_header header;
        if (!take_into(cursor, &header, sizeof header))
            return ends_early;
        const unsigned char *planes =
            take(cursor, row_count * __builtin_popcount(header.plane_mask));
        if (!planes)
            return ends_early;
        if (i >= layout->field_count)
            continue;
        if (header.coding > CODING_AFTER_END || (header.coding == CODING_AFTER_END && i == 0))
            return "a column has an unknown coding";
        if (header.plane_mask || header.coding == CODING_AFTER_END)
            columns[column_count++] = (struct column){&layout->fields[i], planes, header};
    }
    if (!known)
        return NULL;
    unsigned char *rows = buffer_extend(&chunk->rows[table->kind], row_count * layout->size_bytes);
    if (!rows)
        return out_of_memory;
    decode_rows(columns, column_count, row_count, rows, layout->size_bytes);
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
