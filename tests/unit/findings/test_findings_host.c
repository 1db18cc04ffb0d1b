/* The findings on what holds the host up, and on calls that cost more than their work. */
#include "stage.h"

#define WIDE .blocks = 10000

static void fetch_results(struct stage *stage, bool is_fixed) {
    for (uint32_t stream = 11; stream <= 18; stream++) {
        stage_launch(stage, .stream = stream, .runs = 1000, .line = 10);
        stage_copy(stage, .stream = stream, .runs = 2, .bytes = 4, .flags = CALL_FLAG_ASYNC,
                   .source = MEMORY_DEVICE,
                   .destination = is_fixed ? MEMORY_PINNED : MEMORY_PAGEABLE, .line = 11);
    }
    stage_sync(stage, .after = 100, .line = 12);
}

static void upload_batches(struct stage *stage, bool is_fixed) {
    for (int i = 0; i < 10; i++)
        stage_copy(stage, .stream = 1, .runs = is_fixed ? 1000 : 5000, .bytes = 50000000,
                   .flags = CALL_FLAG_ASYNC, .source = is_fixed ? MEMORY_PINNED : MEMORY_PAGEABLE,
                   .destination = MEMORY_DEVICE, .line = 10);
    stage_sync(stage, .line = 12);
}

static void test_pageable_copy(void) {
    review_expect_cure(fetch_results, "pageable-copy", 11);
    review_expect_cure(upload_batches, "pageable-copy", 10);
}

static void test_pageable_copy_at_set_up_is_no_warning(void) {
    struct model *model = story_new();
    story_copy(model, .until = 4900, .gpu_at = 50, .gpu_until = 5000, .bytes = 50000000,
               UPLOAD(PAGEABLE), .line = 10);
    story_launch(model, .at = 4910, .gpu_at = 5001, .gpu_until = 6000, .line = 11);
    g_autoptr(Review) review = review_new(model);
    assert_says(review_expect(review, "pageable-copy", SEVERITY_INFO, 10)->detail, "used again");
}

static void test_pageable_copies_that_fill_memory_once_are_set_up(void) {
    for (int is_reused = 0; is_reused <= 1; is_reused++) {
        struct stage *stage = stage_new();
        stage_call(stage, CALL_ALLOC, .object = 4096, .bytes = is_reused ? 50000000 : 500000000,
                   .destination = MEMORY_DEVICE, .line = 9);
        upload_batches(stage, false);
        stage_launch(stage, .runs = 1000, WIDE, .line = 13);
        g_autoptr(Review) review = review_new(stage_end(stage));
        review_expect(review, "pageable-copy", is_reused ? SEVERITY_WARNING : SEVERITY_INFO, 10);
    }
}

static void test_pageable_copy_takes_no_rate_from_a_copy_that_a_window_cut(void) {
    struct stage *stage = stage_new();
    stage_copy(stage, .runs = 5000, .bytes = 250000000, UPLOAD(PINNED), .line = 9);
    upload_batches(stage, false);
    struct model *model = stage_end(stage);
    model_crop(model, &(struct model_window){US(4990), INT64_MAX});
    g_autoptr(Review) review = review_new(model);
    assert_near_us(review_expect(review, "pageable-copy", SEVERITY_WARNING, 10)->saving_ns, 40000,
                   500);
}

static void free_scratch(struct stage *stage, bool is_fixed) {
    for (uint32_t stream = 1; stream <= 4; stream++) {
        stage_launch(stage, .stream = stream, .runs = 5000, .line = 10);
        if (!is_fixed)
            stage_call(stage, CALL_FREE, .object = stream, .line = 11);
    }
    stage_sync(stage, .line = 12);
}

static void test_implicit_sync(void) {
    review_expect_cure(free_scratch, "implicit-sync", 11);
}

static void free_before_host_work(struct stage *stage, bool is_fixed) {
    stage_launch(stage, .stream = 1, .runs = 6000, .line = 10);
    if (!is_fixed)
        stage_call(stage, CALL_FREE, .object = 1, .line = 11);
    stage_sync(stage, .after = 5000, .line = 12);
}

static void test_implicit_sync_after_the_last_launch(void) {
    review_expect_cure(free_before_host_work, "implicit-sync", 11);
}

static void test_implicit_sync_behind_another_wait(void) {
    struct stage *stage = stage_new();
    for (uint32_t stream = 1; stream <= 4; stream++) {
        stage_launch(stage, .stream = stream, .runs = 5000, .line = 10);
        stage_copy(stage, .stream = stream, .runs = 2, .bytes = 4, .flags = CALL_FLAG_ASYNC,
                   DOWNLOAD(PAGEABLE), .line = 11);
        stage_call(stage, CALL_FREE, .object = stream, .line = 12);
    }
    g_autoptr(Review) review = review_new(stage_end(stage));
    review_expect(review, "pageable-copy", SEVERITY_WARNING, 11);
    review_expect(review, "implicit-sync", SEVERITY_WARNING, 12);
    assert_near_us(review->combined_saving_ns, 15000, 100);
}

static void test_a_free_after_a_sync_stalls_no_step(void) {
    struct stage *stage = stage_new();
    for (uint32_t step = 1; step <= 100; step++) {
        stage_launch(stage, .runs = step % 50 ? 2000 : 20000, WIDE, .line = 10);
        stage_sync(stage, .line = 11);
        if (step % 50 == 0)
            stage_call(stage, CALL_FREE, .object = step, .line = 12);
    }
    g_autoptr(Review) review = review_new(stage_end(stage));
    review_expect_no_warning(review);
}

static void test_implicit_sync_in_light_mode_has_no_saving(void) {
    struct stage *stage = stage_new();
    stage->is_light = true;
    free_scratch(stage, false);
    g_autoptr(Review) review = review_new(stage_end(stage));
    const struct finding *finding = review_expect(review, "implicit-sync", SEVERITY_WARNING, 11);
    g_assert_cmpint(finding->saving_ns, ==, MODEL_UNKNOWN_NS);
    assert_says(finding->detail, "not timed");
}

static void test_waits_on_a_gpu_that_is_busy_anyway_are_not_reported(void) {
    static const enum call_kind waits[] = {CALL_FREE, CALL_DEVICE_SYNC, CALL_STREAM_SYNC};
    for (size_t kind = 0; kind < G_N_ELEMENTS(waits); kind++) {
        struct stage *stage = stage_new();
        for (uint32_t i = 1; i <= 10; i++) {
            stage_launch(stage, .stream = 1, .runs = 5000, WIDE, .line = 10);
            stage_call(stage, waits[kind], .stream = 1, .object = i, .line = 11);
        }
        g_autoptr(Review) review = review_new(stage_end(stage));
        g_assert_cmpuint(review->findings->len, ==, 1);
        review_expect(review, "kernel-bound", SEVERITY_INFO, 10);
    }
}

static void test_device_sync(void) {
    struct stage *stage = stage_new();
    stage_launch(stage, .thread = 1, .stream = 2, .runs = 10000, .line = 20);
    for (int i = 0; i < 10; i++) {
        stage_launch(stage, .stream = 1, .runs = 1000, .after = 1, .line = 10);
        stage_sync(stage, .line = 11);
    }
    g_autoptr(Review) review = review_new(stage_end(stage));
    const struct finding *finding = review_expect(review, "device-sync", SEVERITY_WARNING, 11);
    assert_near_us(finding->saving_ns, 9000, 100);
    assert_says(finding->detail, "another thread");
}

static void test_device_sync_may_join_streams(void) {
    struct stage *stage = stage_new();
    for (uint32_t i = 0; i < 10; i++) {
        stage_launch(stage, .stream = 1 + i % 2, .runs = 3000, .line = 10);
        stage_launch(stage, .stream = 2 - i % 2, .runs = 1000, .line = 10);
        stage_sync(stage, .line = 11);
    }
    g_autoptr(Review) review = review_new(stage_end(stage));
    g_assert_null(review_find(review, "device-sync"));
}

static void test_device_sync_may_wait_for_another_gpu(void) {
    struct stage *stage = stage_new();
    for (uint32_t i = 0; i < 10; i++) {
        stage_launch(stage, .device = i % 2, .stream = 1, .runs = 3000, .line = 10);
        stage_sync(stage, .device = !(i % 2), .line = 11);
        stage_call(stage, CALL_OTHER, .after = 1000);
    }
    g_autoptr(Review) review = review_new(stage_end(stage));
    g_assert_null(review_find(review, "device-sync"));
}

static void log_each_step(struct stage *stage, bool is_fixed) {
    for (int i = 0; i < 20; i++) {
        stage_launch(stage, .stream = 1, .runs = 1000, WIDE, .after = 500, .line = 10);
        if (!is_fixed || i == 19)
            stage_call(stage, CALL_STREAM_SYNC, .stream = 1, .line = 11);
    }
}

static void test_readback(void) {
    review_expect_cure(log_each_step, "readback", 11);
}

static void test_a_readback_before_the_loop_does_not_lead_it(void) {
    struct stage *stage = stage_new();
    stage_copy(stage, .runs = 2, .bytes = 4, DOWNLOAD(PINNED), .line = 5);
    for (int i = 0; i < 20; i++) {
        stage_launch(stage, .runs = 1000, WIDE, .after = i ? 500 : 5, .line = 10);
        stage_copy(stage, .runs = 2, .bytes = 4, DOWNLOAD(PINNED), .line = 11);
    }
    g_autoptr(Review) review = review_new(stage_end(stage));
    g_assert_cmpint(review_expect(review, "readback", SEVERITY_WARNING, 11)->count, ==, 20);
}

static void test_readback_by_polling(void) {
    struct model *model = story_new();
    for (int at = 0; at < 20000; at += 2000) {
        story_launch(model, .at = at, .stream = 1, WIDE, .gpu_at = at + 3, .gpu_until = at + 1000);
        for (int poll = 5; poll <= 1005; poll += 10)
            story_call(model, CALL_STREAM_QUERY, .at = at + poll, .stream = 1,
                       .result = poll < 1000 ? 600 : 0, .line = 11);
    }
    g_autoptr(Review) review = review_new(model);
    assert_near_us(review_expect(review, "readback", SEVERITY_WARNING, 11)->saving_ns, 9000, 200);
}

/* Kernels take 2,900 to 2,960 us. A host that does not wait happens to take a little longer. */
static void test_readback_through_a_host_function(void) {
    for (int waits = 0; waits <= 1; waits++) {
        struct model *model = story_new();
        for (int step = 0, at = 0; step < 10; step++) {
            int done = at + 3000 + step % 2 * 60;
            story_call(model, CALL_EVENT_RECORD, .at = at, .stream = 2, .object = 1, .line = 9);
            story_launch(model, .at = at + 90, .stream = 1, WIDE, .gpu_at = at + 93,
                         .gpu_until = done - 7, .line = 10);
            story_call(model, CALL_HOST_FUNCTION, .at = at + 92, .stream = 1, .gpu_at = done - 5,
                       .gpu_until = done, .line = 11);
            at = waits ? done + 50 : at + 3110;
        }
        g_autoptr(Review) review = review_new(model);
        assert_near_us(review->path.part_ns[PATH_KERNELS], waits ? 29300 : 2960, 10);
        g_assert_cmpint(review_find(review, "readback") != NULL, ==, waits);
    }
}

static void test_a_loop_that_a_clock_paces_has_no_saving(void) {
    static const struct {
        double period;
        bool is_paced;
    } cases[] = {{5000, true}, {1e6 / 60, true}, {5000, false}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct stage *stage = stage_new();
        for (int step = 1; step <= 40; step++) {
            double late = step * 37 % 50;
            double pause =
                cases[i].is_paced ? step * cases[i].period - stage->now[0] : cases[i].period - 1000;
            stage_launch(stage, .runs = 1000, WIDE, .after = pause + late, .line = 10);
            stage_sync(stage, .line = 11);
        }
        g_autoptr(Review) review = review_new(stage_end(stage));
        const struct finding *finding = review_expect(
            review, "readback", cases[i].is_paced ? SEVERITY_INFO : SEVERITY_WARNING, 11);
        g_assert_cmpint(finding->saving_ns == MODEL_UNKNOWN_NS, ==, cases[i].is_paced);
        g_assert_cmpint(!review_find(review, "host-bound"), ==, cases[i].is_paced);
    }
}

static void test_a_rank_saves_only_with_the_others(void) {
    for (int is_rank = 0; is_rank <= 1; is_rank++) {
        struct stage *stage = stage_new();
        log_each_step(stage, false);
        stage_launch(stage, .stream = 1, .runs = 500, .kernel = is_rank ? "ncclKernel" : NULL);
        g_autoptr(Review) review = review_new(stage_end(stage));
        const char *fix = review_expect(review, "readback", SEVERITY_WARNING, 11)->fix;
        g_assert_cmpint(strstr(fix, "slowest rank") != NULL, ==, is_rank);
    }
}

static void prepare_and_launch(struct stage *stage, bool is_fixed) {
    stage->launches_block = !is_fixed;
    for (int i = 0; i < 20; i++)
        stage_launch(stage, .stream = 1, .runs = 1000, WIDE, .after = 500, .line = 10);
}

static void test_launch_blocking(void) {
    review_expect_cure(prepare_and_launch, "launch-blocking", 10);
}

static void test_launch_blocking_shows_in_the_times_alone(void) {
    struct stage *stage = stage_new();
    prepare_and_launch(stage, false);
    stage->launches_block = false;
    g_autoptr(Review) review = review_new(stage_end(stage));
    assert_says(review_expect(review, "launch-blocking", SEVERITY_WARNING, 10)->headline,
                "something");
}

static void test_launch_bound(void) {
    static const struct {
        double runs, after;
        bool is_bound;
    } cases[] = {{1, 0, true}, {15, 0, false}, {1, 50, false}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct stage *stage = stage_new();
        for (int launch = 0; launch < 1000; launch++)
            stage_launch(stage, .runs = cases[i].runs, .after = cases[i].after, .line = 10);
        g_autoptr(Review) review = review_new(stage_end(stage));
        if (cases[i].is_bound)
            assert_near_us(review_expect(review, "launch-bound", SEVERITY_WARNING, 10)->saving_ns,
                           2000, 100);
        else
            g_assert_null(review_find(review, "launch-bound"));
    }
}

static void test_launch_bound_takes_no_credit_for_hidden_set_up(void) {
    struct stage *stage = stage_new();
    for (int i = 0; i < 1000; i++)
        stage_launch(stage, .runs = 1, .costs = i == 500 ? 30000 : 4, .line = 10);
    g_autoptr(Review) review = review_new(stage_end(stage));
    g_assert_cmpint(review_expect(review, "launch-bound", SEVERITY_WARNING, 10)->saving_ns, <,
                    US(3000));
}

static void test_small_copies(void) {
    for (int form = 0; form < 3; form++) {
        struct stage *stage = stage_new();
        for (uint32_t i = 0; i < 1000; i++)
            stage_copy(stage, .runs = 1, .bytes = form == 1 ? 1 << 20 : 256, UPLOAD(PINNED),
                       .flags = CALL_FLAG_ASYNC, .device = form == 2 && i % 2, .line = 10);
        g_autoptr(Review) review = review_new(stage_end(stage));
        if (form == 0)
            assert_near_us(review_expect(review, "small-copies", SEVERITY_WARNING, 10)->saving_ns,
                           2950, 100);
        else
            g_assert_null(review_find(review, "small-copies"));
    }
}

static void test_small_copies_that_each_have_a_sync(void) {
    struct stage *stage = stage_new();
    for (int i = 0; i < 1000; i++) {
        stage_copy(stage, .runs = 1, .bytes = 4, DOWNLOAD(PINNED), .flags = CALL_FLAG_ASYNC,
                   .line = 10);
        stage_call(stage, CALL_STREAM_SYNC, .line = 10);
    }
    double length = stage_length(stage);
    g_autoptr(Review) review = review_new(stage_end(stage));
    const struct finding *finding = review_expect(review, "small-copies", SEVERITY_WARNING, 10);
    assert_near_us(finding->saving_ns + review->tracer_ns, length, 0.05 * length);
}

static void allocate_each_round(struct stage *stage, bool is_fixed) {
    for (int i = 0; i < 10; i++) {
        if (!is_fixed || i == 0)
            stage_call(stage, CALL_ALLOC, .costs = 3000, .object = 4096, .bytes = 1 << 20,
                       .line = 10);
        stage_launch(stage, .runs = 1000, WIDE, .line = 11);
        stage_sync(stage, .line = 12);
        if (!is_fixed || i == 9)
            stage_call(stage, CALL_FREE, .costs = 1000, .object = 4096, .line = 13);
    }
}

static void test_allocation_churn(void) {
    review_expect_cure(allocate_each_round, "allocation-churn", 10);
}

static void test_allocation_churn_is_not_growth(void) {
    struct stage *stage = stage_new();
    for (uint64_t i = 1; i <= 10; i++) {
        stage_call(stage, CALL_ALLOC, .costs = 3000, .object = i << 20, .bytes = 1 << 20,
                   .line = 10);
        stage_launch(stage, .runs = 1000, WIDE, .line = 11);
    }
    g_autoptr(Review) review = review_new(stage_end(stage));
    g_assert_null(review_find(review, "allocation-churn"));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(test_pageable_copy);
    ADD_TEST(test_pageable_copy_at_set_up_is_no_warning);
    ADD_TEST(test_pageable_copies_that_fill_memory_once_are_set_up);
    ADD_TEST(test_pageable_copy_takes_no_rate_from_a_copy_that_a_window_cut);
    ADD_TEST(test_implicit_sync);
    ADD_TEST(test_implicit_sync_behind_another_wait);
    ADD_TEST(test_implicit_sync_after_the_last_launch);
    ADD_TEST(test_a_free_after_a_sync_stalls_no_step);
    ADD_TEST(test_implicit_sync_in_light_mode_has_no_saving);
    ADD_TEST(test_waits_on_a_gpu_that_is_busy_anyway_are_not_reported);
    ADD_TEST(test_device_sync);
    ADD_TEST(test_device_sync_may_join_streams);
    ADD_TEST(test_device_sync_may_wait_for_another_gpu);
    ADD_TEST(test_readback);
    ADD_TEST(test_a_readback_before_the_loop_does_not_lead_it);
    ADD_TEST(test_readback_through_a_host_function);
    ADD_TEST(test_readback_by_polling);
    ADD_TEST(test_a_loop_that_a_clock_paces_has_no_saving);
    ADD_TEST(test_a_rank_saves_only_with_the_others);
    ADD_TEST(test_launch_blocking);
    ADD_TEST(test_launch_blocking_shows_in_the_times_alone);
    ADD_TEST(test_launch_bound);
    ADD_TEST(test_launch_bound_takes_no_credit_for_hidden_set_up);
    ADD_TEST(test_small_copies);
    ADD_TEST(test_small_copies_that_each_have_a_sync);
    ADD_TEST(test_allocation_churn);
    ADD_TEST(test_allocation_churn_is_not_growth);
    return g_test_run();
}
