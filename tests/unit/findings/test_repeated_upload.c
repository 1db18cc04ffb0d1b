/* Uploads of what the GPU has already, and the programs that only look like that. */
#include "stage.h"

enum {
    STEPS = 30,
    BYTES = 8 << 20,
    CAUSE = 7,
    SAME = 0x5a,
};

#define TABLE BUFFER(1)
#define OUTPUT BUFFER(2)
#define HOST PINNED_BUFFER(1)
#define SEND(to, hash)                                                                             \
    stage_copy(stage, UPLOAD(PINNED), COPIES(to, HOST, BYTES), .stream = 1, .runs = 160,           \
               .flags = CALL_FLAG_ASYNC, .content = (hash), .line = CAUSE)
#define FETCH(from, hash)                                                                          \
    stage_copy(stage, DOWNLOAD(PINNED), COPIES(HOST, from, BYTES), .stream = 1, .runs = 160,       \
               .flags = CALL_FLAG_ASYNC, .content = (hash), .line = 10)
#define RUN(...)                                                                                   \
    stage_launch(stage, .stream = 1, .runs = 100, .blocks = 10000, .line = 8, __VA_ARGS__)
#define LOOK_UP TOUCHES({TABLE, ACCESS_READ}, {OUTPUT, ACCESS_MAY_WRITE})
#define WHOLE(hash) ((uint64_t)(hash) << 32)
#define FOR_EACH_STEP for (uint64_t step = 0; step < STEPS; step++)

static void sync_stream(struct stage *stage) {
    stage_call(stage, CALL_STREAM_SYNC, .stream = 1, .line = 9);
}

static Review *review_of(struct stage *stage) {
    sync_stream(stage);
    return review_new(stage_end(stage));
}

static void expect_silence(struct stage *stage) {
    g_autoptr(Review) review = review_of(stage);
    g_assert_null(review_find(review, "repeated-upload"));
}

static void expect_warning(struct stage *stage, enum confidence confidence, const char *words) {
    g_autoptr(Review) review = review_of(stage);
    const struct finding *finding =
        review_expect(review, "repeated-upload", SEVERITY_WARNING, CAUSE);
    g_assert_cmpint(finding->confidence, ==, confidence);
    assert_says(finding->detail, words);
}

static void expect_doubt(struct stage *stage) {
    g_autoptr(Review) review = review_of(stage);
    const struct finding *finding = review_expect(review, "repeated-upload", SEVERITY_INFO, CAUSE);
    g_assert_cmpint(finding->confidence, ==, ASSUMED);
    assert_says(finding->fix, "Check whether suspect only reads");
}

static void sends_a_table(struct stage *stage, bool is_fixed) {
    FOR_EACH_STEP {
        if (!is_fixed || !step)
            SEND(TABLE, SAME);
        RUN(.touches = LOOK_UP);
    }
    sync_stream(stage);
}

static void test_a_table_that_is_only_read_is_priced(void) {
    review_expect_cure(sends_a_table, "repeated-upload", CAUSE);
}

static void test_whole_hashes_confirm_or_refute_the_samples(void) {
    for (uint64_t second = 0; second < 3; second++) {
        struct stage *stage = stage_new();
        FOR_EACH_STEP {
            SEND(TABLE, SAME | WHOLE(step == 1 ? 1 : step == 2 ? second : 0));
            RUN(.touches = LOOK_UP);
        }
        if (second == 2)
            expect_silence(stage);
        else
            expect_warning(stage, second ? MEASURED : INFERRED,
                           second ? "in full" : "Only a sample");
    }
}

static void test_new_data_and_data_that_streams_through_are_no_repeats(void) {
    for (uint64_t period = 2; period <= STEPS; period += STEPS - 2) {
        struct stage *stage = stage_new();
        FOR_EACH_STEP {
            SEND(TABLE, 1 + step % period);
            RUN(.touches = LOOK_UP);
        }
        expect_silence(stage);
    }
}

static void test_a_few_equal_batches_among_many_are_chance(void) {
    struct stage *stage = stage_new();
    FOR_EACH_STEP {
        SEND(TABLE, 1 + MIN(step, STEPS - 8));
        RUN(.touches = LOOK_UP);
    }
    expect_silence(stage);
}

static void test_a_target_that_a_kernel_writes_needs_its_upload(void) {
    const struct story_touch *kernels[] = {
        TOUCHES({TABLE, ACCESS_MAY_WRITE}),
        TOUCHES({OUTPUT, ACCESS_READ}, {TABLE + 4096, ACCESS_MAY_WRITE}),
        TOUCHES({TABLE + BYTES - 4, ACCESS_WRITE, 4}, {OUTPUT, ACCESS_MAY_WRITE}),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++) {
        struct stage *stage = stage_new();
        FOR_EACH_STEP {
            SEND(TABLE, SAME);
            RUN(.touches = kernels[i]);
            RUN(.touches = LOOK_UP);
        }
        expect_silence(stage);
    }
}

static void test_a_kernel_that_may_write_leaves_a_note(void) {
    const struct {
        const struct story_touch *touches;
        uint32_t flags;
    } kernels[] = {
        {TOUCHES({TABLE + 4096, ACCESS_MAY_WRITE}, {OUTPUT, ACCESS_MAY_WRITE})},
        {TOUCHES({TABLE, ACCESS_MAY_WRITE})}, /* a base pointer, to go with an index */
        {TOUCHES({OUTPUT, ACCESS_READ}), ACCESSES_ARE_INDIRECT},
        {TOUCHES({OUTPUT, ACCESS_READ}), ACCESSES_MAY_BE_INDIRECT},
        {NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++) {
        struct stage *stage = stage_new();
        FOR_EACH_STEP {
            SEND(TABLE + 4096, SAME);
            RUN(.kernel = "suspect", .touches = kernels[i].touches,
                .touch_flags = kernels[i].flags);
        }
        expect_doubt(stage);
    }
}

static void test_a_test_of_the_link_is_only_a_note(void) {
    struct stage *stage = stage_new();
    FOR_EACH_STEP
    SEND(TABLE, SAME);
    g_autoptr(Review) review = review_of(stage);
    assert_says(review_expect(review, "repeated-upload", SEVERITY_INFO, CAUSE)->detail,
                "No kernel is given the data");
}

static void test_an_output_below_the_input_in_one_buffer_ends_there(void) {
    struct stage *stage = stage_new();
    FOR_EACH_STEP {
        SEND(TABLE + 4096, SAME);
        RUN(.touches = TOUCHES({TABLE, ACCESS_MAY_WRITE}, {TABLE + 4096, ACCESS_READ}));
    }
    expect_warning(stage, INFERRED, "nothing was seen to write");
}

static void test_a_source_that_is_filled_after_its_sample_is_not_judged(void) {
    struct stage *stage = stage_new();
    FOR_EACH_STEP {
        RUN(.touches = TOUCHES({TABLE, ACCESS_READ}, {HOST, ACCESS_MAY_WRITE}));
        SEND(TABLE, SAME);
    }
    expect_silence(stage);
    stage = stage_new();
    FOR_EACH_STEP {
        stage_call(stage, CALL_HOST_FUNCTION, .stream = 1, .runs = 50);
        SEND(TABLE, SAME);
        RUN(.touches = LOOK_UP);
    }
    expect_silence(stage);
}

static struct stage *reallocating(uint64_t period) {
    struct stage *stage = stage_new();
    FOR_EACH_STEP {
        stage_call(stage, CALL_ALLOC, .object = TABLE, .bytes = BYTES, .line = 6);
        SEND(TABLE, 1 + step % period);
        RUN(.touches = LOOK_UP);
        sync_stream(stage);
        stage_call(stage, CALL_FREE, .object = TABLE, .line = 11);
    }
    return stage;
}

static void test_a_target_that_is_allocated_anew_counts_if_its_data_is_steady(void) {
    expect_warning(reallocating(1), INFERRED, "allocated anew");
    expect_silence(reallocating(3));
}

static struct stage *with_caching_allocator(const struct story_touch *last_kernel) {
    struct stage *stage = stage_new();
    stage_call(stage, CALL_ALLOC, .object = TABLE, .bytes = BYTES, .touch_flags = BUFFER_IS_CARVED);
    FOR_EACH_STEP {
        SEND(TABLE, SAME);
        RUN(.touches = LOOK_UP);
        RUN(.touches = last_kernel);
    }
    return stage;
}

static void test_a_block_that_is_reused_differs_from_a_tensor_that_is_updated(void) {
    expect_warning(
        with_caching_allocator(TOUCHES({TABLE, ACCESS_MAY_WRITE}, {OUTPUT, ACCESS_READ})), INFERRED,
        "allocated anew");
    expect_silence(
        with_caching_allocator(TOUCHES({TABLE, ACCESS_MAY_WRITE}, {TABLE, ACCESS_READ})));
}

static void play_trips(struct stage *stage, bool is_fixed, bool waits, int64_t reading_us) {
    FOR_EACH_STEP {
        RUN(.touches = TOUCHES({TABLE, ACCESS_MAY_WRITE}));
        if (!is_fixed || reading_us)
            FETCH(TABLE, waits ? 1 + step : 0);
        if (waits)
            sync_stream(stage);
        if (reading_us)
            stage_call(stage, CALL_EVENT_RECORD, .stream = 1, .object = 1, .after = reading_us);
        if (!is_fixed)
            SEND(TABLE, waits ? 1 + step : SAME);
    }
    sync_stream(stage);
}

static void trips_at_once(struct stage *stage, bool is_fixed) {
    play_trips(stage, is_fixed, true, 0);
}

static void trips_in_stream_order(struct stage *stage, bool is_fixed) {
    play_trips(stage, is_fixed, false, 0);
}

static void test_a_round_trip_saves_both_copies(void) {
    review_expect_cure(trips_at_once, "repeated-upload", CAUSE);
    review_expect_cure(trips_in_stream_order, "repeated-upload", CAUSE);
}

static void test_a_download_that_the_host_may_read_stays(void) {
    struct stage *stage = stage_new();
    play_trips(stage, false, true, 500);
    g_autoptr(Review) review = review_of(stage);
    const struct finding *finding =
        review_expect(review, "repeated-upload", SEVERITY_WARNING, CAUSE);
    assert_says(finding->fix, "leaves the downloads in");
    assert_near_us(finding->saving_ns, STEPS * 160, STEPS * 16);
}

static void test_data_that_leaves_to_make_room_is_no_round_trip(void) {
    struct stage *stage = stage_new();
    FOR_EACH_STEP {
        FETCH(TABLE, 1 + step);
        sync_stream(stage);
        RUN(.touches = TOUCHES({TABLE, ACCESS_MAY_WRITE}));
        SEND(TABLE, 1 + step);
    }
    expect_silence(stage);
}

static void test_the_tracers_hashing_after_a_blocking_copy_is_no_saving(void) {
    struct model *model = story_new();
    FOR_EACH_STEP {
        double at = 2000.0 * (double)step;
        story_copy(model, UPLOAD(PINNED), COPIES(TABLE, HOST, BYTES), .content = SAME, .at = at,
                   .gpu_at = at + 5, .gpu_until = at + 500, .until = at + 1500, .line = CAUSE);
        story_span(model, SPAN_TRACER, .at = at + 502, .until = at + 1499);
        story_launch(model, .at = at + 1501, .gpu_at = at + 1505, .gpu_until = at + 1995,
                     .touches = LOOK_UP, .line = 8);
        story_call(model, CALL_DEVICE_SYNC, .at = at + 1503, .until = at + 1998, .line = 9);
    }
    g_autoptr(Review) review = review_new(model);
    assert_near_us(review_expect(review, "repeated-upload", SEVERITY_WARNING, CAUSE)->saving_ns,
                   (STEPS - 1) * 500, STEPS * 25);
}

#define IN_JAX "/usr/lib/python3/site-packages/jax/_src/api.py:9:dispatch < app.py:7:main"
#define JAX_COPIES "libc.so.6:memcpy < /usr/lib/python3/site-packages/jaxlib/libjax_common.so:stage"

/* The line sleeps while a library's thread spends `host` before each upload. */
static int64_t saving_with_worker(double host, const char *native) {
    struct stage *stage = stage_new();
    stage->model->process.pid = 0;
    FOR_EACH_STEP {
        stage_host(stage, stage->now[0] - stage->now[1], .thread = 1, .system_call = "futex");
        stage_host(stage, host, .thread = 1, .native = native);
        stage_copy(stage, UPLOAD(PINNED), COPIES(TABLE, HOST, BYTES), .stream = 1, .runs = 160,
                   .flags = CALL_FLAG_ASYNC, .content = SAME, .thread = 1);
        stage_host(stage, stage->now[1] + 30 - stage->now[0], .system_call = "futex",
                   .script = IN_JAX);
        stage_launch(stage, .stream = 1, .runs = 100, .touches = LOOK_UP, .script = IN_JAX);
        stage_call(stage, CALL_STREAM_SYNC, .stream = 1, .script = "app.py:9:main");
    }
    g_autoptr(Review) review = review_new(stage_end(stage));
    const struct finding *finding = review_find(review, "repeated-upload");
    return finding ? finding->saving_ns : 0;
}

static void test_a_librarys_copy_into_pinned_memory_goes_with_the_upload(void) {
    const double lengths[] = {1300, 7000};
    for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++) {
        double saving = (STEPS - 1) * (lengths[i] + 160);
        assert_near_us(saving_with_worker(lengths[i], JAX_COPIES), saving, 0.15 * saving);
    }
}

static void test_other_host_work_before_an_upload_stays(void) {
    const char *const others[] = {
        "/usr/lib/python3/site-packages/jaxlib/libjax_common.so:compute",
        "libc.so.6:memcpy < app:fill_other_buffer",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        g_assert_cmpint(saving_with_worker(7000, others[i]), <=, US(STEPS * 200));
    /* No copy of these bytes takes so long. */
    g_assert_cmpint(saving_with_worker(80000, JAX_COPIES), <=, STEPS * (BYTES + US(200)));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(test_a_table_that_is_only_read_is_priced);
    ADD_TEST(test_whole_hashes_confirm_or_refute_the_samples);
    ADD_TEST(test_new_data_and_data_that_streams_through_are_no_repeats);
    ADD_TEST(test_a_few_equal_batches_among_many_are_chance);
    ADD_TEST(test_a_target_that_a_kernel_writes_needs_its_upload);
    ADD_TEST(test_a_kernel_that_may_write_leaves_a_note);
    ADD_TEST(test_a_test_of_the_link_is_only_a_note);
    ADD_TEST(test_an_output_below_the_input_in_one_buffer_ends_there);
    ADD_TEST(test_a_source_that_is_filled_after_its_sample_is_not_judged);
    ADD_TEST(test_a_target_that_is_allocated_anew_counts_if_its_data_is_steady);
    ADD_TEST(test_a_block_that_is_reused_differs_from_a_tensor_that_is_updated);
    ADD_TEST(test_a_round_trip_saves_both_copies);
    ADD_TEST(test_a_download_that_the_host_may_read_stays);
    ADD_TEST(test_data_that_leaves_to_make_room_is_no_round_trip);
    ADD_TEST(test_the_tracers_hashing_after_a_blocking_copy_is_no_saving);
    ADD_TEST(test_a_librarys_copy_into_pinned_memory_goes_with_the_upload);
    ADD_TEST(test_other_host_work_before_an_upload_stays);
    return g_test_run();
}
