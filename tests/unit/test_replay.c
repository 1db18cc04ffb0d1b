/* The replay's engine: what binds next once a constraint is gone. */
#include "stage.h"

/* In microseconds, with the change made to the calls from `first` up to `last`. */
static double replay_with(const Review *review, enum replay_change change, uint32_t first,
                          uint32_t last) {
    g_autoptr(GArray) edits = g_array_new(FALSE, FALSE, sizeof(struct replay_edit));
    for (uint32_t call = first; call <= last; call++)
        g_array_append_vals(
            edits, &(struct replay_edit){change == CHANGE_OWN_STREAM ? call : 0, call, change}, 1);
    g_autoptr(GPtrArray) fixes = g_ptr_array_new();
    g_ptr_array_add(fixes, edits);
    return (double)replay_end_ns(review->graph, fixes) / 1000;
}

#define assert_takes(us, expected_us) g_assert_cmpfloat_with_epsilon(us, expected_us, 50)

static void test_kernels_overlap_as_far_as_the_sms_allow(void) {
    static const struct {
        uint32_t blocks;
        double length;
    } cases[] = {{33, 1000}, {66, 2000}, {132, 4000}, {10000, 4000}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct stage *stage = stage_new();
        for (int launch = 0; launch < 4; launch++)
            stage_launch(stage, .stream = 1, .runs = 1000, .blocks = cases[i].blocks,
                         .threads = 1024);
        g_autoptr(Review) review = review_new(stage_end(stage));
        assert_takes(replay_with(review, CHANGE_OWN_STREAM, 0, 3), cases[i].length);
    }
}

static void test_kernels_that_slowed_each_other_are_faster_apart(void) {
    struct stage *stage = stage_new();
    for (uint32_t stream = 1; stream <= 2; stream++)
        stage_launch(stage, .stream = stream, .runs = 2000, .blocks = 132, .threads = 512);
    g_autoptr(Review) review = review_new(stage_end(stage));
    assert_near_us(review->graph->ops.alone_ns[0], 1000, 10);
    assert_near_us(replay_end_ns(review->graph, NULL), 2010, 10);
}

static void test_full_kernels_that_started_together_may_change_places(void) {
    struct model *model = story_new();
    story_launch(model, .stream = 1, .blocks = 10000, .gpu_at = 5, .gpu_until = 205);
    story_launch(model, .at = 2, .stream = 2, .blocks = 10000, .gpu_at = 5.1, .gpu_until = 5005);
    story_call(model, CALL_STREAM_SYNC, .at = 10, .until = 207, .stream = 1);
    story_call(model, CALL_OTHER, .at = 10000);
    g_autoptr(Review) review = review_new(model);
    assert_takes(replay_with(review, CHANGE_MERGED, 1, 1), 10000);
}

static void test_copies_share_an_engine_in_each_direction(void) {
    for (int is_opposite = 0; is_opposite <= 1; is_opposite++) {
        struct stage *stage = stage_new();
        stage_copy(stage, .stream = 1, .runs = 1000, UPLOAD(PINNED));
        stage_copy(stage, .stream = 2, .runs = 1000,
                   .source = is_opposite ? MEMORY_DEVICE : MEMORY_PINNED,
                   .destination = is_opposite ? MEMORY_PINNED : MEMORY_DEVICE);
        g_autoptr(Review) review = review_new(stage_end(stage));
        assert_takes(replay_with(review, CHANGE_NO_WAIT, 0, 1), is_opposite ? 1000 : 2000);
    }
}

static void test_each_gpu_has_its_own_engines(void) {
    struct stage *stage = stage_new();
    for (uint32_t device = 0; device < 2; device++) {
        stage_launch(stage, .device = device, .runs = 1000, .blocks = 10000);
        stage_sync(stage, .device = device);
    }
    g_autoptr(Review) review = review_new(stage_end(stage));
    assert_takes(replay_with(review, CHANGE_NO_WAIT, 1, 1), 1000);
}

static void test_an_event_binds_once_the_sync_is_gone(void) {
    struct stage *stage = stage_new();
    stage_launch(stage, .stream = 1, .runs = 1000);
    stage_call(stage, CALL_EVENT_RECORD, .stream = 1, .object = 1);
    stage_launch(stage, .stream = 1, .runs = 1000);
    stage_sync(stage, 0);
    stage_call(stage, CALL_STREAM_WAIT, .stream = 2, .object = 1);
    stage_launch(stage, .stream = 2, .runs = 3000);
    g_autoptr(Review) review = review_new(stage_end(stage));
    assert_takes(replay_with(review, CHANGE_NO_WAIT, 3, 3), 4000);
}

static void test_the_host_runs_no_further_ahead_than_the_queue(void) {
    struct stage *stage = stage_new();
    for (int i = 0; i < 1524; i++) {
        stage_launch(stage, .stream = 1, .runs = 99);
        stage_call(stage, CALL_STREAM_SYNC, .stream = 1);
    }
    stage_call(stage, CALL_OTHER, .after = 200000);
    g_autoptr(Review) review = review_new(stage_end(stage));
    g_assert_cmpfloat_with_epsilon(replay_with(review, CHANGE_NO_WAIT, 1, 3047), 250000, 500);
}

static void test_a_saving_passes_through_a_handoff(void) {
    struct stage *stage = stage_new();
    stage_launch(stage, .stream = 1, .runs = 1000);
    stage_sync(stage, 0);
    stage_launch(stage, .thread = 1, .stream = 2, .runs = 3000, .after = stage->now[0] + 500);
    g_autoptr(Review) review = review_new(stage_end(stage));
    assert_takes(replay_with(review, CHANGE_NO_WAIT, 1, 1), 3500);
}

static void test_a_watchdog_does_not_hold_the_run_up(void) {
    struct stage *stage = stage_new();
    stage_launch(stage, .stream = 1, .runs = 5000);
    stage_sync(stage, 0);
    stage_launch(stage, .stream = 2, .runs = 5000);
    stage_sync(stage, 0);
    stage_call(stage, CALL_OTHER, .after = 3000);
    for (int i = 0; i < 13; i++)
        stage_call(stage, CALL_EVENT_QUERY, .thread = 1, .after = 990);
    g_autoptr(Review) review = review_new(stage_end(stage));
    assert_takes(replay_with(review, CHANGE_NO_WAIT, 1, 1), 8000);
    g_assert_cmpint(review->path.part_ns[PATH_KERNELS], ==, US(10000));
}

/* Another thread finds each of five kernels done, and the launching thread goes on soon after. */
static guint count_handoffs_from_poller(int prompt_count) {
    struct model *model = story_new();
    for (int i = 0; i < 5; i++) {
        int at = 2000 * i, found_at = at + (i < prompt_count ? 1010 : 1900);
        story_launch(model, .at = at, .line = 10 + i, .stream = 1, .gpu_at = at + 5,
                     .gpu_until = at + 1000);
        story_call(model, CALL_STREAM_QUERY, .at = at + 100, .thread = 1, .stream = 1,
                   .result = 600);
        story_call(model, CALL_STREAM_QUERY, .at = found_at, .thread = 1, .stream = 1);
        story_call(model, CALL_OTHER, .at = found_at + 20, .line = 20 + i);
    }
    g_autoptr(Review) review = review_new(model);
    return review->graph->handoffs->len;
}

static void test_a_poller_that_is_prompt_by_chance_wakes_no_thread(void) {
    g_assert_cmpuint(count_handoffs_from_poller(5), ==, 5);
    g_assert_cmpuint(count_handoffs_from_poller(1), ==, 0);
}

static void test_no_fix_gets_credit_for_what_is_unexplained(void) {
    struct model *model = story_new();
    story_launch(model, .at = 0, .stream = 1, .gpu_at = 3, .gpu_until = 1000);
    story_launch(model, .at = 5, .stream = 1, .gpu_at = 6000, .gpu_until = 7000);
    g_autoptr(Review) review = review_new(model);
    assert_takes(replay_with(review, CHANGE_OWN_STREAM, 0, 1), 6000);
}

static void test_an_early_start_keeps_its_overlap(void) {
    struct model *model = story_new();
    for (int i = 0; i < 10; i++)
        story_launch(model, .at = 2 * i, .stream = 1, .flags = CALL_FLAG_EARLY_START,
                     .gpu_at = 3 + 800 * i, .gpu_until = 1003 + 800 * i);
    g_autoptr(Review) review = review_new(model);
    assert_near_us(replay_end_ns(review->graph, NULL), 8203, 5);
}

static void test_a_prediction_times_every_call_and_operation(void) {
    struct stage *stage = stage_new();
    stage_launch(stage, .stream = 1, .runs = 1000, .after = 100);
    stage_sync(stage, .after = 200);
    g_autoptr(Review) review = review_new(stage_end(stage));
    struct prediction *prediction = replay_predict(review->graph, NULL);
    assert_near_us(prediction->op_start_ns[0], 105, 2);
    assert_near_us(prediction->op_end_ns[0], 1105, 2);
    assert_near_us(prediction->call_start_ns[1], 304, 2);
    assert_near_us(prediction->call_end_ns[1], 1109, 2);
    g_assert_cmpint(prediction->end_ns, ==, prediction->call_end_ns[1]);
    prediction_free(prediction);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(test_kernels_overlap_as_far_as_the_sms_allow);
    ADD_TEST(test_kernels_that_slowed_each_other_are_faster_apart);
    ADD_TEST(test_full_kernels_that_started_together_may_change_places);
    ADD_TEST(test_copies_share_an_engine_in_each_direction);
    ADD_TEST(test_each_gpu_has_its_own_engines);
    ADD_TEST(test_an_event_binds_once_the_sync_is_gone);
    ADD_TEST(test_the_host_runs_no_further_ahead_than_the_queue);
    ADD_TEST(test_a_saving_passes_through_a_handoff);
    ADD_TEST(test_a_watchdog_does_not_hold_the_run_up);
    ADD_TEST(test_a_poller_that_is_prompt_by_chance_wakes_no_thread);
    ADD_TEST(test_no_fix_gets_credit_for_what_is_unexplained);
    ADD_TEST(test_an_early_start_keeps_its_overlap);
    ADD_TEST(test_a_prediction_times_every_call_and_operation);
    return g_test_run();
}
