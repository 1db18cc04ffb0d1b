/* The verdicts, start-up, and the findings on what makes a run wrong rather than slow. */
#include "stage.h"

#define FULL .blocks = 264, .threads = 1024

static void test_host_bound_or_kernel_bound(void) {
    for (int is_host = 0; is_host <= 1; is_host++) {
        struct stage *stage = stage_new();
        for (int i = 0; i < 10; i++)
            stage_launch(stage, .runs = is_host ? 100 : 3000, FULL, .after = 2000, .line = 10);
        g_autoptr(Review) review = review_new(stage_end(stage));
        review_expect(review, is_host ? "host-bound" : "kernel-bound", SEVERITY_INFO, 10);
        g_assert_cmpuint(review->findings->len, ==, 1);
    }
}

static void test_ncu_is_told_which_instance_of_the_kernel(void) {
    for (int earlier = 0; earlier <= 2; earlier += 2) {
        struct stage *stage = stage_new();
        stage_launch(stage, .kernel = "fill", .runs = 10, FULL);
        for (int i = 0; i < earlier; i++)
            stage_launch(stage, .kernel = "_Z5solveIfEvv", .runs = 10, FULL);
        for (int i = 0; i < 10; i++)
            stage_launch(stage, .kernel = "_Z5solveIdEvv", .runs = 3000, FULL, .line = 10);
        g_autoptr(Review) review = review_new(stage_end(stage));
        assert_says(review_expect(review, "kernel-bound", SEVERITY_INFO, 10)->fix,
                    earlier ? "full --kernel-name-base mangled -k _Z5solveIdEvv -c 1`"
                            : "full -k solve -c 1`");
    }
}

static void test_host_bound_needs_the_gpu_to_keep_up_in_light_mode(void) {
    for (int keeps_up = 0; keeps_up <= 1; keeps_up++) {
        struct stage *stage = stage_new();
        stage->is_light = true;
        for (int i = 0; i < 10; i++) {
            stage_launch(stage, .runs = keeps_up ? 100 : 3000, .line = 10);
            stage_sync(stage, .after = 2000, .line = 11);
        }
        g_autoptr(Review) review = review_new(stage_end(stage));
        g_assert_cmpint(review_find(review, "host-bound") != NULL, ==, keeps_up);
    }
}

static void test_gpu_full(void) {
    for (uint32_t streams = 1; streams <= 2; streams++) {
        struct model *model = story_new();
        story_launch(model, .stream = 1, FULL, .gpu_at = 3, .gpu_until = 5000, .line = 10);
        story_launch(model, .at = 5, .stream = streams, FULL, .gpu_at = 5002, .gpu_until = 9000,
                     .line = 11);
        g_autoptr(Review) review = review_new(model);
        review_expect_no_warning(review);
        if (streams == 2)
            assert_near_us(review_expect(review, "gpu-full", SEVERITY_INFO, 10)->cost_ns, 5000, 10);
        else
            g_assert_null(review_find(review, "gpu-full"));
    }
}

static void test_queue_full(void) {
    for (int is_full = 0; is_full <= 1; is_full++) {
        struct model *model = story_new();
        story_launch(model, .gpu_at = 3, .gpu_until = 5000);
        story_launch(model, .at = 2, .gpu_at = 5001, .gpu_until = 9000);
        story_launch(model, .at = 5, .until = 5005, .gpu_at = 9001, .gpu_until = 9900, .line = 10);
        if (is_full)
            story_span(model, SPAN_QUEUE_FULL, .at = 6, .until = 5002);
        g_autoptr(Review) review = review_new(model);
        if (is_full)
            assert_near_us(review_expect(review, "queue-full", SEVERITY_INFO, 10)->cost_ns, 4995,
                           1);
        else
            g_assert_null(review_find(review, "queue-full"));
    }
}

static void test_start_up_is_charged_to_its_trigger(void) {
    for (int compiles = 0; compiles <= 1; compiles++) {
        struct model *model = story_new();
        story_call(model, CALL_ALLOC, .at = 1000, .until = 301000, .line = 10);
        story_call(model, CALL_INIT, .at = 1010, .until = 101010);
        story_call(model, CALL_CONTEXT_CREATE, .at = 110000, .until = 300000);
        story_launch(model, .at = 302000, .until = 390000, .gpu_at = 390002, .gpu_until = 400000,
                     .line = 11);
        story_call(model, CALL_MODULE_LOAD, .at = 303000, .until = 388000);
        if (compiles)
            story_span(model, SPAN_JIT, .at = 304000, .until = 384000);
        g_autoptr(Review) review = review_new(model);
        g_assert_cmpint(review_expect(review, "context-init", SEVERITY_INFO, 10)->cost_ns, ==,
                        US(290000));
        g_assert_cmpint(review->path.part_ns[PATH_LOADING], ==, US(85000));
        if (compiles)
            assert_near_us(review_expect(review, "jit", SEVERITY_WARNING, 11)->saving_ns, 80000,
                           50);
        else
            review_expect_no_warning(review);
    }
}

static void test_launch_failed(void) {
    static const struct {
        struct act launch;
        const char *words;
    } cases[] = {
        {{.result = 1, .threads = 2048, .line = 10}, "2,048 threads, and the limit is 1,024"},
        {{.result = 1, .bytes = 1 << 20, .line = 10}, "shared memory"},
        {{.result = 209, .line = 10}, "no code for this GPU"},
        {{.result = 12345, .line = 10}, "CUDA rejected it"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct stage *stage = stage_new();
        stage_play(stage, CALL_LAUNCH, cases[i].launch);
        g_autoptr(Review) review = review_new(stage_end(stage));
        assert_says(review_expect(review, "launch-failed", SEVERITY_ERROR, 10)->headline,
                    cases[i].words);
    }
}

static void test_expected_statuses_are_no_errors(void) {
    struct stage *stage = stage_new();
    stage_launch(stage, .runs = 100);
    stage_call(stage, CALL_STREAM_QUERY, .result = 600);
    stage_launch(stage, .result = 4);
    g_autoptr(Review) review = review_new(stage_end(stage));
    review_expect_no_warning(review);
}

static void test_sticky_error_blames_what_had_not_finished(void) {
    struct stage *stage = stage_new();
    stage_launch(stage, .stream = 1, .kernel = "innocent", .line = 10);
    stage_call(stage, CALL_STREAM_SYNC, .stream = 1);
    stage_launch(stage, .stream = 2, .kernel = "guilty", .line = 11);
    stage_launch(stage, .device = 1, .kernel = "elsewhere", .line = 12);
    stage_sync(stage, .result = 700, .line = 13);
    stage_launch(stage, .result = 700, .line = 14);
    g_autoptr(Review) review = review_new(stage_end(stage));
    const struct finding *finding = review_expect(review, "sticky-error", SEVERITY_ERROR, 11);
    assert_says(finding->headline, "illegal memory access in guilty");
    assert_says(finding->detail, "app.cu:13, which only reported it");
    g_assert_null(review_find(review, "launch-failed"));
}

static void test_sticky_error_blames_no_kernel_of_another_gpu(void) {
    struct stage *stage = stage_new();
    stage_launch(stage, .runs = 10, .line = 10);
    stage_launch(stage, .device = 1, .runs = 10, .line = 11);
    stage_sync(stage, .after = 100, .result = 700, .line = 12);
    g_autoptr(Review) review = review_new(stage_end(stage));
    review_expect(review, "sticky-error", SEVERITY_ERROR, 10);
}

static void test_timer_mismatch(void) {
    for (int is_right = 0; is_right <= 1; is_right++) {
        struct stage *stage = stage_new();
        stage_call(stage, CALL_EVENT_RECORD, .stream = 40, .object = 1, .line = 10);
        stage_launch(stage, .stream = is_right ? 40 : 41, .runs = 5000, .line = 11);
        stage_call(stage, CALL_EVENT_RECORD, .stream = 40, .object = 2, .line = 12);
        stage_sync(stage, 0);
        stage_call(stage, CALL_EVENT_ELAPSED, .object = 1, .other = 2,
                   .bytes = is_right ? US(5005) : US(8));
        g_autoptr(Review) review = review_new(stage_end(stage));
        const struct timer *timer = &g_array_index(review->timers, struct timer, 0);
        g_assert_cmpint(timer->work_ns, ==, US(5000));
        g_assert_cmpint(timer->verdict, ==, is_right ? TIMER_RIGHT : TIMER_MISSES_WORK);
        if (is_right)
            g_assert_null(review_find(review, "timer-mismatch"));
        else
            review_expect(review, "timer-mismatch", SEVERITY_WARNING, 12);
    }
}

static void test_capture_escape(void) {
    struct stage *stage = stage_new();
    stage_call(stage, CALL_CAPTURE_BEGIN, .stream = 40);
    stage_launch(stage, .stream = 40, .line = 10);
    stage_launch(stage, .stream = 41, .runs = 10, .line = 11);
    stage_launch(stage, .thread = 1, .after = 6, .stream = 42, .runs = 10, .line = 12);
    stage_call(stage, CALL_CAPTURE_END, .stream = 40);
    stage_launch(stage, .stream = 41, .runs = 10, .line = 13);
    g_autoptr(Review) review = review_new(stage_end(stage));
    g_assert_cmpuint(review_expect(review, "capture-escape", SEVERITY_WARNING, 11)->count, ==, 1);
    const struct finding *second = review->findings->len > 1 ? review->findings->pdata[1] : NULL;
    g_assert_true(!second || second->severity == SEVERITY_INFO);
}

static void test_capture_escape_ends_where_another_thread_ends_the_capture(void) {
    struct stage *stage = stage_new();
    stage_call(stage, CALL_CAPTURE_BEGIN, .stream = 40);
    stage_call(stage, CALL_CAPTURE_END, .thread = 1, .after = 50, .stream = 40);
    stage_launch(stage, .after = 100, .stream = 41, .runs = 10, .line = 10);
    g_autoptr(Review) review = review_new(stage_end(stage));
    g_assert_null(review_find(review, "capture-escape"));
}

static Review *review_hang(double hang_us, double from_us) {
    struct stage *stage = stage_new();
    stage_launch(stage, .stream = 1, .kernel = "spin", .line = 10);
    stage_launch(stage, .stream = 2, .kernel = "unrelated", .line = 11);
    stage_call(stage, CALL_STREAM_SYNC, .stream = 1, .costs = hang_us,
               .flags = CALL_FLAG_UNFINISHED, .line = 12);
    struct model *model = stage_end(stage);
    model_crop(model, &(struct model_window){US(from_us), INT64_MAX});
    return review_new(model);
}

static void test_stuck(void) {
    g_autoptr(Review) hang = review_hang(5e6, 0);
    assert_says(review_expect(hang, "stuck", SEVERITY_ERROR, 12)->detail, ": spin at app.cu:10.");
    g_autoptr(Review) brief = review_hang(1000, 0);
    review_expect(brief, "stuck", SEVERITY_INFO, 12);
}

static void test_stuck_does_not_vouch_for_work_before_a_window(void) {
    g_autoptr(Review) review = review_hang(5e6, 1e6);
    assert_says(review_expect(review, "stuck", SEVERITY_ERROR, 12)->detail, "not in the trace");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(test_host_bound_or_kernel_bound);
    ADD_TEST(test_ncu_is_told_which_instance_of_the_kernel);
    ADD_TEST(test_host_bound_needs_the_gpu_to_keep_up_in_light_mode);
    ADD_TEST(test_gpu_full);
    ADD_TEST(test_queue_full);
    ADD_TEST(test_start_up_is_charged_to_its_trigger);
    ADD_TEST(test_launch_failed);
    ADD_TEST(test_expected_statuses_are_no_errors);
    ADD_TEST(test_sticky_error_blames_what_had_not_finished);
    ADD_TEST(test_sticky_error_blames_no_kernel_of_another_gpu);
    ADD_TEST(test_timer_mismatch);
    ADD_TEST(test_capture_escape);
    ADD_TEST(test_capture_escape_ends_where_another_thread_ends_the_capture);
    ADD_TEST(test_stuck);
    ADD_TEST(test_stuck_does_not_vouch_for_work_before_a_window);
    return g_test_run();
}
