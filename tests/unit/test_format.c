/* Seeded properties of a chunk's coding. */
#include <glib.h>

#include "format/chunk.h"

/* Constant, small, rising, wild and seldom changing columns take different paths through the coder.
 */
static uint64_t random_value(GRand *random, int style, uint64_t previous) {
    uint64_t wild = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    uint64_t seldom = wild % 200 ? previous : previous + (wild >> wild % 61);
    uint64_t values[] = {0,    previous,   wild & 0xff, previous + (wild & 0xffff),
                         wild, wild << 40, seldom,      previous + 3};
    return values[style];
}

static void fill_table(GRand *random, struct chunk *chunk, enum record_kind kind) {
    const struct record_layout *layout = &record_layouts[kind];
    size_t row_count = g_rand_int_range(random, 0, g_rand_boolean(random) ? 4 : 1500);
    memset(buffer_extend(&chunk->rows[kind], row_count * layout->size_bytes), 0,
           row_count * layout->size_bytes);
    for (int field = 0; field < layout->field_count; field++) {
        int style = g_rand_int_range(random, 0, 8);
        uint64_t value = g_rand_int(random);
        for (size_t row = 0; row < row_count; row++) {
            value = random_value(random, style, value);
            field_set(&layout->fields[field], chunk_row(chunk, kind, row), value);
        }
    }
}

static void assert_same(const struct buffer *a, const struct buffer *b) {
    g_assert_cmpmem(a->data, a->size_bytes, b->data, b->size_bytes);
}

struct visited {
    struct chunk *chunk;
    enum record_kind kind;
};

static void keep_rows(const void *rows, size_t count, void *data) {
    const struct visited *visited = data;
    g_assert_true(buffer_append(&visited->chunk->rows[visited->kind], rows,
                                count * record_layouts[visited->kind].size_bytes));
}

static void test_any_rows_come_back_exactly(void) {
    struct chunk_codec codec = {0};
    struct chunk chunk = {0}, back = {0};
    struct buffer encoded = {0};
    for (uint32_t seed = 0; seed < 40; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        chunk_clear(&chunk);
        g_assert_true(chunk_add_string(&chunk, seed, "a\0b\xff", seed % 5));
        for (int kind = RECORD_STRING + 1; kind < RECORD_KIND_COUNT; kind++)
            fill_table(random, &chunk, kind);
        encoded.size_bytes = 0;
        g_assert_true(chunk_encode(&codec, &chunk, seed, 0, &encoded));
        const struct chunk_index *index = (const struct chunk_index *)encoded.data;
        g_assert_true(chunk_index_valid(index));
        g_assert_cmpstr(chunk_decode(&codec, index, index + 1, &back), ==, NULL);
        assert_same(&chunk.text, &back.text);
        for (int kind = 0; kind < RECORD_KIND_COUNT; kind++)
            assert_same(&chunk.rows[kind], &back.rows[kind]);

        uint32_t visited_kinds = g_rand_int(random) & ~(1u << RECORD_STRING);
        g_assert_cmpstr(chunk_decode_except(&codec, index, index + 1, visited_kinds, &back), ==,
                        NULL);
        for (int kind = 0; kind < RECORD_KIND_COUNT; kind++) {
            if (visited_kinds >> kind & 1)
                chunk_visit_rows(&codec, kind, keep_rows, &(struct visited){&back, kind});
            assert_same(&chunk.rows[kind], &back.rows[kind]);
        }
    }
    buffer_release(&encoded);
    chunk_release(&chunk);
    chunk_release(&back);
    chunk_codec_release(&codec);
}

static void test_every_bit_of_an_index_is_checked(void) {
    struct chunk_index index = {.first_ns = 5, .last_ns = 9, .stored_bytes = 70, .raw_bytes = 90};
    chunk_index_seal(&index);
    g_assert_true(chunk_index_valid(&index));
    for (size_t bit = 0; bit < 8 * sizeof index; bit++) {
        struct chunk_index damaged = index;
        ((unsigned char *)&damaged)[bit / 8] ^= 1 << bit % 8;
        g_assert_false(chunk_index_valid(&damaged));
    }
    index.raw_bytes = CHUNK_MAX_RAW_BYTES + 1;
    chunk_index_seal(&index);
    g_assert_false(chunk_index_valid(&index));
}

static const char *decode_raw(const unsigned char *raw, size_t size_bytes, struct chunk *chunk) {
    char frame[256];
    struct chunk_index index = {.raw_bytes = size_bytes};
    index.stored_bytes = ZSTD_compress(frame, sizeof frame, raw, size_bytes, 1);
    struct chunk_codec codec = {0};
    const char *problem = chunk_decode(&codec, &index, frame, chunk);
    chunk_codec_release(&codec);
    return problem;
}

static void test_other_minor_versions_are_read(void) {
    /* clang-format off */
    static const unsigned char raw[] = {
        0, 0, 0, 0,
        200, 0, 1, 0, 2, 0, 0, 0, 9, 1, 7, 7,                 /* an unknown kind and coding */
        RECORD_NOTE, 0, 2, 0, 1, 0, 0, 0, 0, 1, 42, 0, 1, 43, /* a field more */
        RECORD_LOSS, 0, 1, 0, 1, 0, 0, 0, 0, 2, 1,            /* a field fewer */
    };
    /* clang-format on */
    struct chunk chunk = {0};
    g_assert_cmpstr(decode_raw(raw, sizeof raw, &chunk), ==, NULL);
    g_assert_cmpuint(((struct record_note *)chunk_row(&chunk, RECORD_NOTE, 0))->text, ==, 42);
    const struct record_loss *loss = chunk_row(&chunk, RECORD_LOSS, 0);
    g_assert_cmpuint(loss->count, ==, 256);
    g_assert_cmpuint(loss->kind, ==, 0);
    g_assert_nonnull(strstr(decode_raw(raw, sizeof raw - 1, &chunk), "end early"));
    chunk_release(&chunk);
}

static void test_too_many_rows_are_refused_before_they_take_memory(void) {
    static const unsigned char raw[] = {0, 0, 0, 0, RECORD_CALL, 0, 0, 0, 255, 255, 255, 255};
    struct chunk chunk = {0};
    g_assert_nonnull(strstr(decode_raw(raw, sizeof raw, &chunk), "limit"));
    g_assert_cmpuint(chunk.rows[RECORD_CALL].capacity_bytes, ==, 0);
    chunk_release(&chunk);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/format/round-trip", test_any_rows_come_back_exactly);
    g_test_add_func("/format/index", test_every_bit_of_an_index_is_checked);
    g_test_add_func("/format/minor-versions", test_other_minor_versions_are_read);
    g_test_add_func("/format/row-limit", test_too_many_rows_are_refused_before_they_take_memory);
    return g_test_run();
}
