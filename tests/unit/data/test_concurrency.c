/* Advice to run work side by side, held against the data that the work shares. */
#include "arrays.h"

enum {
    CAUSE = 7,
    PIECES = 16,
    PIECE_BYTES = ARRAY_BYTES / PIECES,
};

#define SMALL .stream = 1, .runs = 1000, .threads = 64, .line = CAUSE
#define FULL .blocks = 4096, .threads = 256

static Review *play(void (*program)(struct stage *stage, bool is_fixed)) {
    struct stage *stage = stage_new();
    program(stage, false);
    return review_new(stage_end(stage));
}

static void expect_words(void (*program)(struct stage *stage, bool is_fixed), const char *id,
                         const char *words) {
    review_expect_cure(program, id, CAUSE);
    g_autoptr(Review) review = play(program);
    g_assert_cmpint(review_find(review, id)->confidence, ==, INFERRED);
    assert_says(review_find(review, id)->fix, words);
}

static void expect_silence(struct stage *stage, const char *id) {
    stage_sync(stage);
    g_autoptr(Review) review = review_new(stage_end(stage));
    g_assert_null(review_find(review, id));
    review_expect_no_warning(review);
}

static void expect_note(struct stage *stage, const char *id, const char *opening) {
    stage_sync(stage);
    g_autoptr(Review) review = review_new(stage_end(stage));
    const struct finding *note = review_expect(review, id, SEVERITY_INFO, CAUSE);
    g_assert_cmpint(note->confidence, ==, ASSUMED);
    g_assert_true(g_str_has_prefix(note->fix, opening));
    assert_says(note->fix, "at most");
    review_expect_no_warning(review);
}

static struct stage *begin(uint32_t array_count) {
    struct stage *stage = stage_new();
    make_arrays(stage, array_count);
    return stage;
}

static void pieces_in_turn(struct stage *stage, bool is_fixed) {
    make_arrays(stage, 2);
    for (uint32_t i = 0; i < PIECES; i++)
        stage_launch(stage, .stream = is_fixed ? FIRST + i : FIRST, .runs = 1000, .line = CAUSE,
                     .touches = TOUCHES(READS(BUFFER(1)), GETS(BUFFER(2) + i * PIECE_BYTES)));
    stage_sync(stage);
}

static void test_pieces_that_tile_an_array_are_independent(void) {
    expect_words(pieces_in_turn, "single-stream", "a stream for each");
}

static void chains_in_turn(struct stage *stage, bool is_fixed) {
    make_arrays(stage, 4);
    for (uint32_t i = 0; i < PIECES; i++) {
        uint32_t chain = i % 2, turn = i / 2 % 2;
        stage_launch(stage, .stream = is_fixed ? FIRST + chain : FIRST, .runs = 1000, .line = CAUSE,
                     .touches = TOUCHES(READS(BUFFER(1 + 2 * chain + turn)),
                                        GETS(BUFFER(2 + 2 * chain - turn))));
    }
    stage_sync(stage);
}

static void test_two_chains_gain_only_half(void) {
    review_expect_cure(chains_in_turn, "single-stream", CAUSE);
}

static void test_tiles_of_a_sweep_may_need_their_neighbours(void) {
    struct stage *stage = begin(2);
    for (uint32_t i = 0; i < 2 * PIECES; i++) {
        uint64_t at = i % PIECES * PIECE_BYTES;
        stage_launch(stage, SMALL,
                     .touches = TOUCHES(READS(BUFFER(1 + i / PIECES) + at),
                                        GETS(BUFFER(2 - i / PIECES) + at)));
    }
    stage_sync(stage);
    g_autoptr(Review) review = review_new(stage_end(stage));
    const struct finding *finding = review_expect(review, "single-stream", SEVERITY_WARNING, CAUSE);
    assert_says(finding->fix, "as neighbouring pieces can");
    assert_near_us(finding->saving_ns, (2 * PIECES - 2) * 1000, 200);
}

static void test_a_chain_through_shifted_pointers_keeps_its_order(void) {
    struct stage *stage = begin(1);
    for (uint32_t i = 0; i < PIECES; i++)
        stage_launch(
            stage, SMALL,
            .touches = TOUCHES(READS(BUFFER(1) + i * 4000 + 4), GETS(BUFFER(1) + (i + 1) * 4000)));
    expect_silence(stage, "single-stream");
}

static void test_rows_that_can_reach_the_row_before_are_a_note(void) {
    struct stage *stage = begin(1);
    for (uint32_t i = 1; i < PIECES; i++)
        stage_launch(stage, SMALL, .touches = TOUCHES(GETS(BUFFER(1) + i * PIECE_BYTES)));
    expect_note(stage, "single-stream", "Check whether");
}

static void test_a_base_pointer_and_an_index_are_a_note(void) {
    struct stage *stage = begin(1);
    for (uint64_t i = 1; i <= PIECES; i++)
        stage_launch(stage, SMALL, .other = i << 48, .touches = TOUCHES(GETS(BUFFER(1))));
    expect_note(stage, "single-stream", "Check whether");
}

static void test_tables_of_pointers_are_a_note(void) {
    struct stage *stage = begin(PIECES);
    for (uint32_t i = 1; i <= PIECES; i++)
        stage_launch(stage, SMALL, .touches = TOUCHES(GETS(BUFFER(i))),
                     .touch_flags = ACCESSES_ARE_INDIRECT);
    expect_note(stage, "single-stream", "Check whether");
}

static void test_device_syncs_that_pass_data_on_stay(void) {
    struct stage *stage = begin(2);
    for (uint32_t i = 0; i < PIECES; i++) {
        stage_launch(stage, .stream = 1 + i % 2, .runs = 1000,
                     .touches = TOUCHES(READS(BUFFER(1 + i % 2)), GETS(BUFFER(2 - i % 2))));
        stage_sync(stage, .line = CAUSE);
    }
    stage_sync(stage);
    g_autoptr(Review) review = review_new(stage_end(stage));
    review_expect_no_warning(review);
}

static void test_a_sync_that_guards_a_staging_buffer_is_a_note(void) {
    struct stage *stage = begin(2);
    for (uint32_t i = 0; i < PIECES; i++) {
        stage_copy(stage, UPLOADS(BUFFER(1 + i % 2), PINNED_BUFFER(1), ARRAY_BYTES),
                   .content = 1 + i, .stream = 1 + i % 2, .runs = 10);
        stage_launch(stage, .stream = 1 + i % 2, .runs = 1000,
                     .touches = TOUCHES(GETS(BUFFER(1 + i % 2))));
        stage_sync(stage, .line = CAUSE);
    }
    expect_note(stage, "device-sync", "Check whether the host");
}

static void snapshots(struct stage *stage, bool is_fixed) {
    make_arrays(stage, 2);
    for (uint32_t i = 0; i < PIECES; i++) {
        stage_launch(stage, .stream = 1, .runs = 1000, .kernel = "step", .line = 5,
                     .touches = TOUCHES(GETS(BUFFER(1))));
        stage_launch(stage, .stream = 2, .runs = 1000, .kernel = "other", .line = 6,
                     .touches = TOUCHES(GETS(BUFFER(2))));
        stage_launch(stage, .stream = is_fixed ? 1 : 0, .runs = 200, .kernel = "measure",
                     .line = CAUSE, .touches = TOUCHES(READS(BUFFER(1)), GETS(BUFFER(3))));
        stage_launch(stage, .stream = 2, .runs = 1000, .kernel = "more", .line = 8,
                     .touches = TOUCHES(GETS(BUFFER(2))));
    }
    stage_sync(stage);
}

static void test_a_default_stream_kernel_joins_the_stream_of_its_data(void) {
    expect_words(snapshots, "default-stream", "the one whose data this uses");
}

static void test_the_event_that_replaces_the_fence_is_named(void) {
    struct stage *stage = begin(2);
    for (uint32_t i = 0; i < PIECES; i++) {
        stage_launch(stage, FULL, .stream = 1, .runs = 1000, .kernel = "step", .line = 5,
                     .touches = TOUCHES(READS(BUFFER(1 + i % 2)), GETS(BUFFER(2 - i % 2))));
        stage_copy(stage, DOWNLOADS(PINNED_BUFFER(1), BUFFER(2 - i % 2), ARRAY_BYTES), .runs = 500,
                   .line = CAUSE);
    }
    stage_sync(stage);
    g_autoptr(Review) review = review_new(stage_end(stage));
    const struct finding *finding =
        review_expect(review, "default-stream", SEVERITY_WARNING, CAUSE);
    assert_says(finding->fix, "Keep step at app.cu:5 ahead of cudaMemcpyAsync at app.cu:7");
    assert_near_us(finding->saving_ns, (PIECES - 1) * 500, 200);
}

static void play_piece(struct stage *stage, uint32_t piece, bool is_fixed, bool is_indexed) {
    uint64_t at = piece * PIECE_BYTES, given = is_indexed ? 0 : at;
    stage_copy(stage, UPLOADS(BUFFER(1) + at, PINNED_BUFFER(1) + at, PIECE_BYTES),
               .stream = is_fixed ? SECOND : FIRST, .runs = 400, .line = CAUSE);
    if (is_fixed)
        order_after(stage, FIRST, SECOND, 1);
    stage_launch(stage, .blocks = 512, .threads = 1024, .stream = FIRST, .runs = 500, .line = 8,
                 .touches = TOUCHES(READS(BUFFER(1) + given), GETS(BUFFER(2) + given)));
    if (is_fixed)
        order_after(stage, THIRD, FIRST, 2);
    stage_copy(stage, DOWNLOADS(PINNED_BUFFER(2) + at, BUFFER(2) + at, PIECE_BYTES),
               .stream = is_fixed ? THIRD : FIRST, .runs = 300, .line = 9);
}

static void pipeline(struct stage *stage, bool is_fixed) {
    make_arrays(stage, 2);
    for (uint32_t piece = 0; piece < PIECES; piece++)
        play_piece(stage, piece, is_fixed, false);
    stage_sync(stage);
}

static void indexed_pipeline(struct stage *stage, bool is_fixed) {
    make_arrays(stage, 2);
    for (uint32_t piece = 0; piece < PIECES; piece++)
        play_piece(stage, piece, is_fixed, true);
    stage_sync(stage);
}

static void test_a_link_that_is_busy_both_ways_is_slower(void) {
    struct stage *stage = begin(2);
    for (uint64_t at = 0; at < ARRAY_BYTES; at += PIECE_BYTES) {
        stage_copy(stage, UPLOADS(BUFFER(1) + at, PINNED_BUFFER(1) + at, PIECE_BYTES),
                   .stream = FIRST, .runs = 800);
        stage_copy(stage, DOWNLOADS(PINNED_BUFFER(2) + at, BUFFER(2) + at, PIECE_BYTES),
                   .stream = FIRST, .runs = 800);
    }
    stage_sync(stage);
    g_autoptr(Review) review = review_new(stage_end(stage));
    assert_near_us(review_find(review, "no-overlap")->saving_ns, PIECES * 700, 100);
}

static void test_copies_of_other_pieces_can_overlap_a_kernel(void) {
    expect_words(pipeline, "no-overlap", "Keep cudaMemcpyAsync at app.cu:7 ahead of kernel");
}

static void test_its_copies_tell_which_piece_an_indexed_kernel_uses(void) {
    review_expect_cure(indexed_pipeline, "no-overlap", CAUSE);
}

static void batches(struct stage *stage, bool is_fixed) {
    make_arrays(stage, 3);
    for (uint32_t i = 0; i < PIECES; i++) {
        uint64_t batch = BUFFER(1 + (is_fixed ? i % 2 : 0));
        if (is_fixed && i >= 2)
            stage_call(stage, CALL_STREAM_WAIT, .stream = SECOND, .object = 2 + i % 2);
        stage_copy(stage, UPLOADS(batch, PINNED_BUFFER(1 + i), ARRAY_BYTES),
                   .stream = is_fixed ? SECOND : FIRST, .runs = 400, .line = CAUSE);
        if (is_fixed)
            order_after(stage, FIRST, SECOND, 1);
        stage_launch(stage, FULL, .stream = FIRST, .runs = 500,
                     .touches = TOUCHES(READS(batch), GETS(BUFFER(3))));
        if (is_fixed)
            stage_call(stage, CALL_EVENT_RECORD, .stream = FIRST, .object = 2 + i % 2);
    }
    stage_sync(stage);
}

static void test_one_buffer_that_is_refilled_needs_a_second(void) {
    expect_words(batches, "no-overlap", "Add a second buffer like the one that cudaMemcpyAsync");
}

/* Tiles of one host array go through array 1, and back to where they came from. */
static void play_tiles(struct stage *stage, uint32_t tile_count, uint64_t bytes) {
    for (uint32_t i = 0; i < PIECES; i++) {
        uint64_t tile = PINNED_BUFFER(1) + i % tile_count * bytes;
        stage_copy(stage, UPLOADS(BUFFER(1), tile, bytes), .stream = FIRST, .runs = 400,
                   .line = CAUSE);
        stage_launch(stage, FULL, .stream = FIRST, .runs = 500, .line = 8,
                     .touches = TOUCHES(GETS(BUFFER(1))));
        stage_copy(stage, DOWNLOADS(tile, BUFFER(1), bytes), .stream = FIRST, .runs = 400,
                   .line = 9);
    }
}

static Review *review_tiles(struct stage *stage, uint32_t tile_count, uint64_t bytes) {
    play_tiles(stage, tile_count, bytes);
    stage_sync(stage);
    return review_new(stage_end(stage));
}

static void test_a_buffer_that_is_also_downloaded_needs_three(void) {
    g_autoptr(Review) review = review_tiles(begin(1), PIECES, ARRAY_BYTES);
    const struct finding *finding = review_expect(review, "no-overlap", SEVERITY_WARNING, CAUSE);
    assert_says(finding->detail, "buffer allocated at app.cu:101");
    assert_says(finding->fix, "Add two more buffers");
    assert_says(finding->fix, "all the work that last used the buffer");
    assert_near_us(finding->saving_ns, (PIECES - 1) * 800, 300);
}

static void test_a_tile_that_goes_up_again_waits_for_its_download(void) {
    g_autoptr(Review) review = review_tiles(begin(1), 2, ARRAY_BYTES);
    const struct finding *finding = review_expect(review, "no-overlap", SEVERITY_WARNING, CAUSE);
    assert_says(finding->fix, "sends what cudaMemcpyAsync at app.cu:9 brought back");
    g_assert_cmpint(finding->saving_ns, <, US(PIECES * 650));
}

static void test_a_buffer_that_keeps_a_part_is_a_note_that_names_it(void) {
    g_autoptr(Review) review = review_tiles(begin(1), PIECES, ARRAY_BYTES - 64);
    const struct finding *note = review_expect(review, "no-overlap", SEVERITY_INFO, CAUSE);
    assert_says(note->fix, "allocated at app.cu:101. Only with two");
}

static void test_no_buffer_is_added_to_a_full_gpu(void) {
    struct stage *stage = begin(1);
    stage_call(stage, CALL_ALLOC, .object = BUFFER(100), .bytes = UINT64_C(79) << 30,
               .destination = MEMORY_DEVICE);
    play_tiles(stage, PIECES, ARRAY_BYTES);
    expect_note(stage, "no-overlap", "As it is");
}

static void test_no_buffer_is_added_where_a_stored_pointer_may_reach_it(void) {
    struct stage *stage = begin(2);
    play_tiles(stage, PIECES, ARRAY_BYTES);
    stage_launch(stage, .stream = FIRST, .runs = 10, .touches = TOUCHES(GETS(BUFFER(2))),
                 .touch_flags = ACCESSES_ARE_INDIRECT);
    expect_note(stage, "no-overlap", "As it is");
}

static void test_one_source_that_the_host_may_rewrite_is_a_note(void) {
    struct stage *stage = begin(2);
    for (uint32_t i = 0; i < PIECES; i++) {
        stage_copy(stage, UPLOADS(BUFFER(1), PINNED_BUFFER(1), ARRAY_BYTES), .stream = FIRST,
                   .runs = 400, .line = CAUSE);
        stage_launch(stage, FULL, .stream = FIRST, .runs = 500,
                     .touches = TOUCHES(READS(BUFFER(1)), GETS(BUFFER(2))));
    }
    expect_note(stage, "no-overlap", "As it is");
}

static void test_copies_that_feed_each_other_cannot_overlap(void) {
    struct stage *stage = begin(2);
    for (uint32_t i = 0; i < PIECES; i++) {
        stage_copy(stage, UPLOADS(BUFFER(1), PINNED_BUFFER(1), ARRAY_BYTES), .stream = FIRST,
                   .runs = 400);
        stage_launch(stage, FULL, .stream = FIRST, .runs = 500,
                     .touches = TOUCHES(READS(BUFFER(1)), GETS(BUFFER(2))));
        stage_copy(stage, DOWNLOADS(PINNED_BUFFER(1), BUFFER(2), ARRAY_BYTES), .stream = FIRST,
                   .runs = 400);
    }
    expect_silence(stage, "no-overlap");
}

static void test_no_two_fixes_together_undo_shared_data(void) {
    struct stage *stage = begin(1);
    for (uint32_t i = 0; i < PIECES; i++) {
        stage_launch(stage, FULL, .stream = FIRST, .runs = 500,
                     .touches = TOUCHES(GETS(BUFFER(1))));
        stage_copy(stage, DOWNLOADS(PINNED_BUFFER(1), BUFFER(1), ARRAY_BYTES), .stream = FIRST,
                   .runs = 400);
        stage_call(stage, CALL_STREAM_SYNC, .stream = FIRST, .line = CAUSE);
    }
    expect_silence(stage, "no-overlap");
}

static void readers_in_turn(struct stage *stage, bool is_fixed) {
    make_arrays(stage, 3);
    for (uint32_t i = 0; i < PIECES; i++) {
        stage_launch(stage, .stream = FIRST, .runs = 1000,
                     .touches = TOUCHES(READS(BUFFER(1)), GETS(BUFFER(2))));
        if (!is_fixed)
            order_after(stage, SECOND, FIRST, CAUSE);
        stage_launch(stage, .stream = SECOND, .runs = 1000,
                     .touches = TOUCHES(READS(BUFFER(1)), GETS(BUFFER(3))));
        stage_sync(stage);
    }
}

static void test_two_readers_need_no_event(void) {
    expect_words(readers_in_turn, "needless-wait", "Remove this wait");
}

static void test_a_wait_that_guards_a_texture_is_only_a_note(void) {
    struct stage *stage = begin(2);
    stage_call(stage, CALL_TEXTURE, .object = BUFFER(1));
    for (uint32_t i = 0; i < PIECES; i++) {
        stage_launch(stage, .stream = FIRST, .runs = 1000, .touches = TOUCHES(GETS(BUFFER(1))));
        order_after(stage, SECOND, FIRST, CAUSE);
        stage_launch(stage, .stream = SECOND, .runs = 1000, .touches = TOUCHES(GETS(BUFFER(2))));
        stage_sync(stage);
    }
    expect_note(stage, "needless-wait", "Check whether");
}

static void late_record(struct stage *stage, bool is_fixed) {
    make_arrays(stage, 3);
    for (uint32_t i = 0; i < PIECES; i++) {
        stage_launch(stage, .stream = FIRST, .runs = 300, .kernel = "make", .line = 4,
                     .touches = TOUCHES(GETS(BUFFER(1))));
        if (is_fixed)
            order_after(stage, SECOND, FIRST, CAUSE);
        stage_launch(stage, .stream = FIRST, .runs = 1000, .line = 5,
                     .touches = TOUCHES(READS(BUFFER(1)), GETS(BUFFER(2))));
        if (!is_fixed)
            order_after(stage, SECOND, FIRST, CAUSE);
        stage_launch(stage, .stream = SECOND, .runs = 1000, .kernel = "use", .line = 8,
                     .touches = TOUCHES(READS(BUFFER(1)), GETS(BUFFER(3))));
        stage_sync(stage);
    }
}

static void test_an_event_that_is_recorded_late_is_moved(void) {
    expect_words(late_record, "needless-wait", "Keep make at app.cu:4 ahead of use at app.cu:8");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(test_pieces_that_tile_an_array_are_independent);
    ADD_TEST(test_two_chains_gain_only_half);
    ADD_TEST(test_tiles_of_a_sweep_may_need_their_neighbours);
    ADD_TEST(test_a_chain_through_shifted_pointers_keeps_its_order);
    ADD_TEST(test_rows_that_can_reach_the_row_before_are_a_note);
    ADD_TEST(test_a_base_pointer_and_an_index_are_a_note);
    ADD_TEST(test_tables_of_pointers_are_a_note);
    ADD_TEST(test_device_syncs_that_pass_data_on_stay);
    ADD_TEST(test_a_sync_that_guards_a_staging_buffer_is_a_note);
    ADD_TEST(test_a_default_stream_kernel_joins_the_stream_of_its_data);
    ADD_TEST(test_the_event_that_replaces_the_fence_is_named);
    ADD_TEST(test_a_link_that_is_busy_both_ways_is_slower);
    ADD_TEST(test_copies_of_other_pieces_can_overlap_a_kernel);
    ADD_TEST(test_its_copies_tell_which_piece_an_indexed_kernel_uses);
    ADD_TEST(test_one_buffer_that_is_refilled_needs_a_second);
    ADD_TEST(test_a_buffer_that_is_also_downloaded_needs_three);
    ADD_TEST(test_a_tile_that_goes_up_again_waits_for_its_download);
    ADD_TEST(test_a_buffer_that_keeps_a_part_is_a_note_that_names_it);
    ADD_TEST(test_no_buffer_is_added_to_a_full_gpu);
    ADD_TEST(test_no_buffer_is_added_where_a_stored_pointer_may_reach_it);
    ADD_TEST(test_one_source_that_the_host_may_rewrite_is_a_note);
    ADD_TEST(test_copies_that_feed_each_other_cannot_overlap);
    ADD_TEST(test_no_two_fixes_together_undo_shared_data);
    ADD_TEST(test_two_readers_need_no_event);
    ADD_TEST(test_a_wait_that_guards_a_texture_is_only_a_note);
    ADD_TEST(test_an_event_that_is_recorded_late_is_moved);
    return g_test_run();
}
