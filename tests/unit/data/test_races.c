/* Races between streams, and the correct programs that look like them. */
#include "arrays.h"

enum {
    EARLIER = 7,
    LATER = 8,
    ROUNDS = 8,
    PIECE_BYTES = ARRAY_BYTES / ROUNDS,
};

#define ONE .stream = FIRST, .runs = 100, .line = EARLIER
#define OTHER .stream = SECOND, .runs = 100, .line = LATER
#define PIECE .blocks = WIDE_BLOCKS / ROUNDS, .threads = 256
#define STRIDING .blocks = 16, .threads = 256

static struct stage *begin(void) {
    struct stage *stage = stage_new();
    make_arrays(stage, 3);
    return stage;
}

static void expect_none(struct stage *stage) {
    stage_sync(stage);
    g_autoptr(Review) review = review_new(stage_end(stage));
    const struct finding *race = review_find(review, "stream-race");
    g_assert_cmpstr(race ? race->detail : NULL, ==, NULL);
}

/* The program calls wait_if() where the wait belongs. */
static void expect_race(void (*program)(struct stage *stage, bool waits), const char *words) {
    struct stage *racy = begin(), *cured = begin();
    program(racy, false);
    program(cured, true);
    stage_sync(racy);
    g_autoptr(Review) review = review_new(stage_end(racy));
    const struct finding *race = review_expect(review, "stream-race", SEVERITY_ERROR, LATER);
    g_assert_cmpuint(race->via->frame.line, ==, EARLIER);
    assert_says(race->detail, words);
    assert_says(race->fix, "recorded after");
    expect_none(cured);
}

static void wait_if(struct stage *stage, bool waits) {
    if (waits)
        order_after(stage, SECOND, FIRST, 1);
}

#define RACE(name, words)                                                                          \
    static void name(struct stage *stage, bool waits);                                             \
    static void test_##name(void) {                                                                \
        expect_race(name, words);                                                                  \
    }                                                                                              \
    static void name(struct stage *stage, bool waits)

#define CORRECT(name)                                                                              \
    static void name(struct stage *stage);                                                         \
    static void test_##name(void) {                                                                \
        struct stage *stage = begin();                                                             \
        name(stage);                                                                               \
        expect_none(stage);                                                                        \
    }                                                                                              \
    static void name(struct stage *stage)

RACE(kernel_reads_during_upload, "buffer allocated at app.cu:101") {
    for (int round = 0; round < ROUNDS; round++) {
        stage_copy(stage, ONE, UPLOADS(BUFFER(1), PINNED_BUFFER(1), ARRAY_BYTES));
        wait_if(stage, waits);
        stage_launch(stage, OTHER, STRIDING, .touches = TOUCHES(READS(BUFFER(1)), GETS(BUFFER(2))));
        stage_sync(stage);
    }
}

RACE(download_during_kernel, "did begin before the first had ended") {
    stage_launch(stage, ONE, WIDE, .touches = TOUCHES(READS(BUFFER(1)), GETS(BUFFER(2))));
    wait_if(stage, waits);
    stage_copy(stage, OTHER, DOWNLOADS(PINNED_BUFFER(1), BUFFER(2), ARRAY_BYTES));
}

RACE(refill_that_luck_delays, "happened to end in time") {
    stage_launch(stage, ONE, WIDE, .touches = TOUCHES(READS(BUFFER(1)), GETS(BUFFER(2))));
    wait_if(stage, waits);
    stage_copy(stage, OTHER, .after = 5000, UPLOADS(BUFFER(1), PINNED_BUFFER(1), ARRAY_BYTES));
}

RACE(consumer_beside_producer, "make at app.cu:7 writes") {
    stage_launch(stage, ONE, WIDE, .kernel = "make", .touches = TOUCHES(GETS(BUFFER(1))));
    wait_if(stage, waits);
    stage_launch(stage, OTHER, WIDE, .touches = TOUCHES(READS(BUFFER(1)), GETS(BUFFER(2))));
}

RACE(striding_consumer_that_follows_no_producer, "kernel at app.cu:8 reads") {
    stage_launch(stage, ONE, STRIDING, .kernel = "make", .touches = TOUCHES(GETS(BUFFER(1))));
    wait_if(stage, waits);
    stage_launch(stage, OTHER, STRIDING, .touches = TOUCHES(READS(BUFFER(1)), GETS(BUFFER(2))));
}

RACE(upload_that_only_an_early_kernel_gets_in_a_struct, "uses it") {
    stage_copy(stage, ONE, UPLOADS(BUFFER(1), PINNED_BUFFER(1), ARRAY_BYTES));
    wait_if(stage, waits);
    stage_launch(stage, OTHER, WIDE,
                 .touches = TOUCHES(IN_STRUCT(BUFFER(1)), IN_STRUCT(BUFFER(2))));
}

RACE(memset_in_the_default_stream, "does not order a non-blocking one") {
    stage_call(stage, CALL_MEMSET, CLEARS(BUFFER(1), ARRAY_BYTES), .runs = 100, .line = EARLIER);
    if (waits)
        order_after(stage, SECOND, 0, 1);
    stage_launch(stage, OTHER, WIDE, .touches = TOUCHES(GETS(BUFFER(1))));
}

RACE(pageable_upload_in_flight, "once the data is staged") {
    stage_copy(stage, UPLOAD(PAGEABLE), COPIES(BUFFER(1), PAGEABLE_BUFFER(1), ARRAY_BYTES),
               .runs = 100, .line = EARLIER);
    if (waits)
        stage_call(stage, CALL_STREAM_SYNC, .stream = 0);
    stage_launch(stage, OTHER, WIDE, .touches = TOUCHES(GETS(BUFFER(1))));
}

RACE(free_in_another_stream, "frees it") {
    stage_launch(stage, ONE, .touches = TOUCHES(READS(BUFFER(1)), GETS(BUFFER(2))));
    wait_if(stage, waits);
    stage_call(stage, CALL_FREE, ASYNC, .object = BUFFER(1), .stream = SECOND, .line = LATER);
}

RACE(use_before_allocation, "allocates") {
    stage_call(stage, CALL_ALLOC, ASYNC, .object = BUFFER(9), .bytes = ARRAY_BYTES, .stream = FIRST,
               .destination = MEMORY_POOL, .line = EARLIER);
    wait_if(stage, waits);
    stage_launch(stage, OTHER, .touches = TOUCHES(GETS(BUFFER(9))));
}

#define ELEMENTWISE .kernel = "at::native::vectorized_elementwise_kernel"

RACE(tensor_in_an_allocators_block, "an array in the") {
    stage_call(stage, CALL_ALLOC, .object = BUFFER(9), .bytes = ARRAY_BYTES,
               .destination = MEMORY_DEVICE, .touch_flags = BUFFER_IS_CARVED);
    stage_copy(stage, ONE, UPLOADS(BUFFER(9) + 512, PINNED_BUFFER(1), 512));
    wait_if(stage, waits);
    stage_launch(stage, OTHER, ELEMENTWISE,
                 .touches = TOUCHES(GETS(BUFFER(9)), READS(BUFFER(9) + 512)));
}

CORRECT(other_tensors_of_a_block_and_stale_pointers) {
    stage_call(stage, CALL_ALLOC, .object = BUFFER(9), .bytes = ARRAY_BYTES,
               .destination = MEMORY_DEVICE, .touch_flags = BUFFER_IS_CARVED);
    stage_copy(stage, ONE, UPLOADS(BUFFER(9) + 512, PINNED_BUFFER(1), 512));
    stage_launch(stage, OTHER, ELEMENTWISE,
                 .touches =
                     TOUCHES(IN_STRUCT(BUFFER(9) + 512), GETS(BUFFER(9)), READS(BUFFER(9) + 1024)));
}

/* Each stage is issued for all the pieces before the next, so every pair of streams meets. */
static void play_pipeline(struct stage *stage, bool has_base_pointers) {
    for (int step = 0; step < 3 * ROUNDS; step++) {
        uint32_t piece = step % ROUNDS, stream = FIRST + piece;
        uint64_t at = piece * PIECE_BYTES, given = has_base_pointers ? 0 : at;
        if (step < ROUNDS)
            stage_copy(stage, UPLOADS(BUFFER(1) + at, PINNED_BUFFER(1) + at, PIECE_BYTES),
                       .stream = stream, .runs = 500, .line = 5);
        else if (step < 2 * ROUNDS)
            stage_launch(stage, PIECE, .stream = stream, .runs = 500, .line = 6,
                         .touches = TOUCHES(READS(BUFFER(1) + given), GETS(BUFFER(2) + given)));
        else
            stage_copy(stage, DOWNLOADS(PINNED_BUFFER(2) + at, BUFFER(2) + at, PIECE_BYTES),
                       .stream = stream, .runs = 500, .line = 7);
    }
}

CORRECT(pipeline_by_pointers) {
    play_pipeline(stage, false);
}

CORRECT(pipeline_by_index) {
    play_pipeline(stage, true);
}

CORRECT(two_kernels_for_each_indexed_piece) {
    for (uint32_t piece = 0; piece < ROUNDS; piece++) {
        stage_launch(stage, PIECE, .stream = FIRST + piece, .runs = 100, .kernel = "make",
                     .touches = TOUCHES(GETS(BUFFER(1))));
        stage_launch(stage, PIECE, .stream = FIRST + piece, .runs = 100,
                     .touches = TOUCHES(READS(BUFFER(1)), GETS(BUFFER(2))));
    }
}

CORRECT(input_without_const_is_saved_meanwhile) {
    stage_copy(stage, ONE, UPLOADS(BUFFER(1), PINNED_BUFFER(1), ARRAY_BYTES));
    stage_sync(stage);
    stage_launch(stage, ONE, WIDE, .touches = TOUCHES(GETS(BUFFER(1)), GETS(BUFFER(2))));
    stage_copy(stage, OTHER, DOWNLOADS(PINNED_BUFFER(1), BUFFER(1), ARRAY_BYTES));
}

CORRECT(two_kernels_add_to_one_array) {
    stage_launch(stage, ONE, WIDE, .kernel = "bonds",
                 .touches = TOUCHES(READS(BUFFER(1)), GETS(BUFFER(2))));
    stage_launch(stage, OTHER, WIDE, .touches = TOUCHES(READS(BUFFER(1)), GETS(BUFFER(2))));
}

CORRECT(each_stream_uploads_the_same_table) {
    stage_call(stage, CALL_ALLOC, .object = BUFFER(9), .bytes = 128, .destination = MEMORY_DEVICE);
    for (uint32_t stream = FIRST; stream <= SECOND; stream++) {
        stage_copy(stage, UPLOADS(BUFFER(9), PINNED_BUFFER(1), 128), .content = 5, .stream = stream,
                   .runs = 100, .line = 5);
        stage_launch(stage, WIDE, .stream = stream, .runs = 100, .line = 6,
                     .touches = TOUCHES(READS(BUFFER(9)), GETS(BUFFER(2 + stream - FIRST))));
    }
}

RACE(consumer_without_const, "uses it") {
    stage_launch(stage, ONE, WIDE, .kernel = "make", .touches = TOUCHES(GETS(BUFFER(1))));
    wait_if(stage, waits);
    stage_launch(stage, OTHER, WIDE, .touches = TOUCHES(GETS(BUFFER(1)), GETS(BUFFER(2))));
}

CORRECT(more_indexed_pieces_than_are_kept_apart) {
    enum {
        COUNT = 30
    };
    for (uint32_t step = 0; step < 3 * COUNT; step++) {
        uint32_t piece = step % COUNT, stream = FIRST + piece;
        uint64_t at = piece * UINT64_C(4096);
        if (step < COUNT)
            stage_copy(stage, UPLOADS(BUFFER(1) + at, PINNED_BUFFER(1) + at, 4096),
                       .stream = stream, .runs = 5000, .line = 5);
        else if (step < 2 * COUNT)
            stage_launch(stage, .stream = stream, .runs = 100, .touches = TOUCHES(GETS(BUFFER(1))),
                         .line = 6);
        else
            stage_copy(stage, DOWNLOADS(PINNED_BUFFER(1) + at, BUFFER(1) + at, 4096),
                       .stream = stream, .runs = 100, .line = 7);
    }
}

CORRECT(range_ends_where_the_next_piece_begins) {
    for (uint32_t piece = 0; piece < ROUNDS; piece++) {
        uint64_t begin = BUFFER(1) + piece * PIECE_BYTES;
        stage_copy(stage, UPLOADS(begin, PINNED_BUFFER(1), PIECE_BYTES), .stream = FIRST + piece,
                   .runs = 100, .line = 5);
        stage_launch(stage, PIECE, .stream = FIRST + piece, .runs = 100, .line = 6,
                     .touches =
                         TOUCHES(GETS(begin), GETS(begin + PIECE_BYTES - (piece + 1 == ROUNDS))));
    }
}

RACE(one_kernel_twice_without_const, "writes the") {
    stage_launch(stage, ONE, WIDE, .touches = TOUCHES(GETS(BUFFER(1)), GETS(BUFFER(2))));
    wait_if(stage, waits);
    stage_launch(stage, OTHER, WIDE, .touches = TOUCHES(GETS(BUFFER(2)), GETS(BUFFER(3))));
    stage_sync(stage);
    stage_copy(stage, DOWNLOADS(PINNED_BUFFER(1), BUFFER(3), ARRAY_BYTES), .runs = 100);
}

RACE(refill_whose_sample_looks_the_same, "writes it") {
    stage_copy(stage, UPLOADS(BUFFER(1), PINNED_BUFFER(1), ARRAY_BYTES), .content = 5, .runs = 100);
    stage_sync(stage);
    stage_launch(stage, ONE, WIDE, .touches = TOUCHES(READS(BUFFER(1)), GETS(BUFFER(2))));
    wait_if(stage, waits);
    stage_copy(stage, OTHER, UPLOADS(BUFFER(1), PINNED_BUFFER(1), ARRAY_BYTES), .content = 5);
}

CORRECT(halo_arrives_beside_the_interior) {
    for (int round = 0; round < ROUNDS; round++) {
        stage_copy(stage, ONE, UPLOADS(BUFFER(1), PINNED_BUFFER(1), 2048));
        stage_launch(stage, OTHER, WIDE, .touches = TOUCHES(READS(BUFFER(1)), GETS(BUFFER(2))));
        stage_launch(stage, ONE, .kernel = "edge",
                     .touches = TOUCHES(READS(BUFFER(1)), GETS(BUFFER(2))));
        stage_sync(stage);
    }
}

CORRECT(kernel_gets_both_of_two_buffers) {
    for (int round = 0; round < ROUNDS; round++) {
        stage_copy(stage, ONE, UPLOADS(BUFFER(1 + round % 2), PINNED_BUFFER(1), ARRAY_BYTES));
        if (round)
            stage_launch(stage, OTHER, WIDE,
                         .touches = TOUCHES(READS(BUFFER(1)), READS(BUFFER(2)), GETS(BUFFER(3))));
        stage_sync(stage);
    }
}

CORRECT(columns_of_one_matrix) {
    for (uint32_t column = 0; column < 2; column++)
        stage_copy(stage, UPLOAD(PINNED), ASYNC, .stream = FIRST + column, .runs = 100,
                   .touches = TOUCHES(
                       {BUFFER(1) + column * 512, ACCESS_WRITE, 9 * 1024 + 512, 1024, 512}));
}

CORRECT(host_polls_a_flag_that_the_kernel_sets) {
    stage_copy(stage, ONE, UPLOADS(BUFFER(1), PINNED_BUFFER(1), ARRAY_BYTES));
    stage_launch(stage, ONE, .kernel = "signal", .touches = TOUCHES(GETS(PINNED_BUFFER(2))));
    stage_launch(stage, OTHER, WIDE, .after = 300, .touches = TOUCHES(GETS(BUFFER(1))));
}

CORRECT(stream_waits_for_a_word) {
    stage_copy(stage, ONE, UPLOADS(BUFFER(1), PINNED_BUFFER(1), ARRAY_BYTES));
    stage_call(stage, CALL_STREAM_VALUE, .stream = SECOND, .other = VALUE_WAIT, .object = 64);
    stage_launch(stage, OTHER, WIDE, .touches = TOUCHES(GETS(BUFFER(1))));
}

CORRECT(progress_counter_is_read_meanwhile) {
    stage_call(stage, CALL_ALLOC, .object = BUFFER(9), .bytes = 4, .destination = MEMORY_DEVICE);
    stage_launch(stage, .stream = FIRST, .runs = 5000, .touches = TOUCHES(GETS(BUFFER(9))));
    for (int round = 0; round < ROUNDS; round++) {
        stage_copy(stage, OTHER, DOWNLOADS(PINNED_BUFFER(1), BUFFER(9), 4));
        stage_call(stage, CALL_STREAM_SYNC, .stream = SECOND);
    }
}

CORRECT(set_up_that_was_long_over) {
    stage_call(stage, CALL_MEMSET, CLEARS(BUFFER(1), ARRAY_BYTES), .runs = 100);
    stage_launch(stage, OTHER, WIDE, .after = 1000, .touches = TOUCHES(GETS(BUFFER(1))));
}

CORRECT(another_thread_has_waited) {
    stage_copy(stage, ONE, UPLOADS(BUFFER(1), PINNED_BUFFER(1), ARRAY_BYTES));
    stage_call(stage, CALL_EVENT_RECORD, .stream = FIRST, .object = 1);
    stage_call(stage, CALL_EVENT_QUERY, .object = 1, .after = 200);
    stage_launch(stage, OTHER, WIDE, .thread = 1, .after = 1000,
                 .touches = TOUCHES(GETS(BUFFER(1))));
}

CORRECT(graph_was_built_with_a_node_that_waits) {
    for (int round = 0; round < ROUNDS; round++) {
        stage_copy(stage, ONE, UPLOADS(BUFFER(1), PINNED_BUFFER(1), ARRAY_BYTES));
        stage_call(stage, CALL_EVENT_RECORD, .stream = FIRST, .object = 1);
        stage_call(stage, CALL_GRAPH_LAUNCH, .stream = SECOND, .object = 9);
        stage_launch(stage, OTHER, WIDE, .after = 200, .touches = TOUCHES(GETS(BUFFER(1))));
        stage_sync(stage);
    }
}

/* The second array begins where the first ends, and is refilled while the kernel runs. */
static void play_neighbours(struct stage *stage, uint64_t numbers, bool waits) {
    const uint64_t end = BUFFER(9) + ARRAY_BYTES;
    stage_call(stage, CALL_ALLOC, .object = BUFFER(9), .bytes = ARRAY_BYTES,
               .destination = MEMORY_DEVICE);
    stage_call(stage, CALL_ALLOC, .object = end, .bytes = PIECE_BYTES,
               .destination = MEMORY_DEVICE);
    stage_launch(stage, ONE, WIDE, .other = numbers << 48,
                 .touches = TOUCHES(READS(BUFFER(9)), READS(end), GETS(BUFFER(2))));
    wait_if(stage, waits);
    stage_copy(stage, OTHER, UPLOADS(end, PINNED_BUFFER(1), PIECE_BYTES));
}

CORRECT(range_ends_where_the_next_allocation_begins) {
    play_neighbours(stage, 0, false);
}

RACE(next_allocation_is_given_with_a_count, "writes it") {
    play_neighbours(stage, 1, waits);
}

CORRECT(blocking_download_whose_record_is_missing) {
    stage_copy(stage, .runs = 100, UPLOADS(BUFFER(1), PINNED_BUFFER(1), ARRAY_BYTES));
    stage_copy(stage, .costs = 200, .source = MEMORY_DEVICE, .bytes = 4);
    stage_launch(stage, OTHER, WIDE, .touches = TOUCHES(GETS(BUFFER(1))));
}

CORRECT(dropped_kernel_may_have_told_the_host) {
    stage->model->health.losses[LOSS_CUPTI_DROPPED] = 1;
    stage_copy(stage, ONE, UPLOADS(BUFFER(1), PINNED_BUFFER(1), ARRAY_BYTES));
    stage_launch(stage, .stream = FIRST, .touches = TOUCHES(GETS(PINNED_BUFFER(2))));
    stage_launch(stage, OTHER, WIDE, .after = 300, .touches = TOUCHES(GETS(BUFFER(1))));
}

#define TRANSFORM .library = "libcufft.so.12", .runs = 100, .line = LATER

static void make(struct stage *stage) {
    stage_launch(stage, ONE, WIDE, .kernel = "make", .touches = TOUCHES(GETS(BUFFER(1))));
}

static void use(struct stage *stage) {
    stage_launch(stage, .stream = FIRST, .runs = 10, .kernel = "use", .line = 9,
                 .touches = TOUCHES(READS(BUFFER(2)), GETS(BUFFER(3))));
}

static void expect_doubt(const struct story_touch *touches) {
    struct stage *stage = begin();
    for (int round = 0; round < ROUNDS; round++) {
        make(stage);
        stage_launch(stage, TRANSFORM, .touches = touches);
        stage_launch(stage, TRANSFORM, .touches = touches);
        use(stage);
    }
    stage_sync(stage);
    g_autoptr(Review) review = review_new(stage_end(stage));
    const struct finding *note = review_expect(review, "stream-race", SEVERITY_INFO, LATER);
    g_assert_cmpint(note->confidence, ==, ASSUMED);
    g_assert_cmpint(note->count, ==, ROUNDS);
    g_assert_cmpuint(note->via->frame.line, ==, EARLIER);
    assert_says(note->fix, "cufftSetStream");
}

static void test_library_in_the_default_stream_is_a_note(void) {
    expect_doubt(NULL);
    expect_doubt(TOUCHES(IN_STRUCT(BUFFER(1)), IN_STRUCT(BUFFER(2))));
}

CORRECT(transform_in_the_same_stream) {
    make(stage);
    stage_launch(stage, TRANSFORM, .stream = FIRST);
    use(stage);
}

CORRECT(transform_between_device_syncs) {
    make(stage);
    stage_sync(stage);
    stage_launch(stage, TRANSFORM);
    stage_sync(stage);
    use(stage);
}

CORRECT(transform_that_the_default_stream_waits_for) {
    stage_copy(stage, ONE, UPLOADS(BUFFER(2), PINNED_BUFFER(1), ARRAY_BYTES));
    order_after(stage, 0, FIRST, 1);
    make(stage);
    stage_launch(stage, TRANSFORM);
    use(stage);
}

CORRECT(transform_of_other_data) {
    make(stage);
    stage_launch(stage, TRANSFORM, .touches = TOUCHES(IN_STRUCT(BUFFER(4))));
    use(stage);
}

CORRECT(transform_that_ends_each_round) {
    for (int round = 0; round < ROUNDS; round++) {
        make(stage);
        stage_launch(stage, TRANSFORM);
    }
}

CORRECT(own_kernel_whose_arguments_are_unknown) {
    make(stage);
    stage_launch(stage, .runs = 100, .line = LATER);
    use(stage);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(test_kernel_reads_during_upload);
    ADD_TEST(test_download_during_kernel);
    ADD_TEST(test_refill_that_luck_delays);
    ADD_TEST(test_consumer_beside_producer);
    ADD_TEST(test_striding_consumer_that_follows_no_producer);
    ADD_TEST(test_upload_that_only_an_early_kernel_gets_in_a_struct);
    ADD_TEST(test_memset_in_the_default_stream);
    ADD_TEST(test_pageable_upload_in_flight);
    ADD_TEST(test_free_in_another_stream);
    ADD_TEST(test_use_before_allocation);
    ADD_TEST(test_tensor_in_an_allocators_block);
    ADD_TEST(test_other_tensors_of_a_block_and_stale_pointers);
    ADD_TEST(test_pipeline_by_pointers);
    ADD_TEST(test_pipeline_by_index);
    ADD_TEST(test_two_kernels_for_each_indexed_piece);
    ADD_TEST(test_input_without_const_is_saved_meanwhile);
    ADD_TEST(test_two_kernels_add_to_one_array);
    ADD_TEST(test_each_stream_uploads_the_same_table);
    ADD_TEST(test_consumer_without_const);
    ADD_TEST(test_more_indexed_pieces_than_are_kept_apart);
    ADD_TEST(test_range_ends_where_the_next_piece_begins);
    ADD_TEST(test_one_kernel_twice_without_const);
    ADD_TEST(test_refill_whose_sample_looks_the_same);
    ADD_TEST(test_halo_arrives_beside_the_interior);
    ADD_TEST(test_kernel_gets_both_of_two_buffers);
    ADD_TEST(test_columns_of_one_matrix);
    ADD_TEST(test_host_polls_a_flag_that_the_kernel_sets);
    ADD_TEST(test_stream_waits_for_a_word);
    ADD_TEST(test_progress_counter_is_read_meanwhile);
    ADD_TEST(test_set_up_that_was_long_over);
    ADD_TEST(test_another_thread_has_waited);
    ADD_TEST(test_graph_was_built_with_a_node_that_waits);
    ADD_TEST(test_range_ends_where_the_next_allocation_begins);
    ADD_TEST(test_next_allocation_is_given_with_a_count);
    ADD_TEST(test_blocking_download_whose_record_is_missing);
    ADD_TEST(test_dropped_kernel_may_have_told_the_host);
    ADD_TEST(test_library_in_the_default_stream_is_a_note);
    ADD_TEST(test_transform_in_the_same_stream);
    ADD_TEST(test_transform_between_device_syncs);
    ADD_TEST(test_transform_that_the_default_stream_waits_for);
    ADD_TEST(test_transform_of_other_data);
    ADD_TEST(test_transform_that_ends_each_round);
    ADD_TEST(test_own_kernel_whose_arguments_are_unknown);
    return g_test_run();
}
