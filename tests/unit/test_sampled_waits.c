/* Samples show what a thread waited for between its calls: another thread, or the GPU. */
#include "analysis/graph/call_site.h"
#include "analysis/replay/replay.h"
#include "result/result.h"
#include "stage.h"

enum {
    ROUNDS = 20,
    MAIN = 0,
    WORKER = 1,
};

#define SITE_PACKAGES "/usr/lib/python3/site-packages/"
#define IN_LOADER SITE_PACKAGES "torch/utils/data/dataloader.py:9:get < app.py:5:main"
#define IN_JAX SITE_PACKAGES "jax/_src/api.py:9:dispatch < "
#define IN_READBACK SITE_PACKAGES "jax/_src/array.py:637:_value < app.py:12:main"

/* In each round the worker launches for 10 ms, and the main thread resumes `lag` after that. */
static Review *taking_turns(struct story_sample meanwhile, double lag) {
    struct stage *stage = stage_new();
    stage_launch(stage, .runs = 10, .line = 7);
    for (int round = 0; round < ROUNDS; round++) {
        stage->now[WORKER] = stage->now[MAIN] + 1000;
        for (int i = 0; i < 100; i++)
            stage_launch(stage, .after = 96, .runs = 10, .thread = WORKER, .line = 20);
        stage_spend(stage, stage->now[WORKER] - stage->now[MAIN] + 20, meanwhile);
        stage_host(stage, lag, .line = 6);
        stage_launch(stage, .runs = 10, .line = 7);
    }
    return review_new(stage_end(stage));
}

static uint32_t count_handoffs_to_main(const Review *review, bool are_inferred) {
    uint32_t count = 0;
    ARRAY_EACH(const struct handoff, handoff, review->graph->handoffs) {
        count += review->model->calls.thread[handoff->call] == MAIN &&
                 handoff->is_sampled != are_inferred;
    }
    return count;
}

static void test_a_thread_with_its_own_reason_takes_over_from_nobody(void) {
    const struct story_sample reasons[] = {
        {.line = 5},
        {.system_call = "futex", .holder = 2},
        {.system_call = "futex", .flags = HOST_FLAG_WANTS_GIL},
        {.system_call = "futex", .script = IN_LOADER},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++) {
        g_autoptr(Review) review = taking_turns(reasons[i], 50);
        g_assert_cmpuint(count_handoffs_to_main(review, true), ==, 0);
        g_assert_cmpuint(count_handoffs_to_main(review, false), ==, 0);
    }
    g_autoptr(Review) unclear =
        taking_turns((struct story_sample){.system_call = "read", .target = IO_TARGET_PIPE}, 50);
    g_assert_cmpuint(count_handoffs_to_main(unclear, true), ==, ROUNDS);
}

static void test_a_sleeper_takes_over_however_long_it_then_works(void) {
    g_autoptr(Review) review = taking_turns((struct story_sample){.system_call = "futex"}, 30000);
    g_assert_cmpuint(count_handoffs_to_main(review, false), ==, ROUNDS);
    assert_near_us(review->graph->calls.gap_ns[review->model->calls.count - 1], 30020, 10);
}

/* As in JAX: the wait makes no call, and a thread with no Python frames uploads the next batch. */
static struct stage *reading_back(double gpu, double before, double after, bool waits) {
    struct stage *stage = stage_new();
    stage->model->process.pid = MAIN;
    for (int round = 0; round < 5 * ROUNDS; round++) {
        stage_launch(stage, .stream = 33, .runs = gpu, .script = "app.py:11:main");
        stage_call(stage, CALL_HOST_FUNCTION, .stream = 33, .runs = 5,
                   .script = "app.py:11:main < app.py:30:<module>");
        stage_host(stage, before, .script = IN_JAX "app.py:13:main");
        if (waits)
            stage_host(stage, stage->gpus[0].all_end + 20 - stage->now[MAIN],
                       .system_call = "futex", .script = IN_READBACK);
        stage_host(stage, after, .script = IN_JAX "app.py:10:main");
        stage_host(stage, stage->now[MAIN] - stage->now[WORKER], .thread = WORKER,
                   .system_call = "futex");
        stage_call(stage, CALL_MEMSET, .stream = 34, .runs = 2, .thread = WORKER,
                   .flags = CALL_FLAG_ASYNC);
        stage_host(stage, 2100, .script = IN_JAX "app.py:10:main");
    }
    return stage;
}

static void expect_readback(double gpu, double before, double after) {
    struct stage *slow = reading_back(gpu, before, after, true),
                 *fixed = reading_back(gpu, before, after, false);
    double length = stage_length(slow), saving = length - stage_length(fixed);
    model_free(stage_end(fixed));
    g_autoptr(Review) review = review_new(stage_end(slow));
    const struct finding *finding = review_expect(review, "readback", SEVERITY_WARNING, 12);
    g_assert_cmpint(finding->confidence, !=, INFERRED);
    assert_near_us(finding->saving_ns, saving, 0.15 * saving);
    assert_near_us(replay_end_ns(review->graph, NULL), length, 0.02 * length);
    double host = 5 * ROUNDS * (after + 2100);
    assert_near_us(review->path.part_ns[PATH_HOST], host, 0.05 * host);
}

static void test_a_sampled_wait_keeps_the_host_work_around_it(void) {
    expect_readback(9000, 0, 10000);
    expect_readback(12000, 5000, 10000);
}

static void test_waits_shorter_than_the_period_follow_the_sampled_ones(void) {
    expect_readback(900, 0, 4130);
}

static void test_the_breakdown_gives_a_wait_to_the_line_that_slept(void) {
    g_autoptr(Review) review = review_new(stage_end(reading_back(9000, 0, 10000, true)));
    const struct result *result = result_new(review, RESULT_ALL_VIEWS | RESULT_NOT_BY_STEP);
    int64_t wait_ns = 0;
    ARRAY_EACH(const struct breakdown_row, row, result->breakdown.rows[VIEW_LINE])
        wait_ns += g_str_equal(row->name, "app.py:12") ? row->figures.wait_ns : 0;
    assert_near_us(wait_ns, 5 * ROUNDS * 9000, 0.15 * 5 * ROUNDS * 9000);
    result_free(result);
}

static void test_a_frameworks_thread_takes_the_line_of_its_driver(void) {
    g_autoptr(Review) review = review_new(stage_end(reading_back(9000, 0, 10000, true)));
    for (uint32_t call = 0; call + 1 < review->model->calls.count; call++)
        if (review->model->calls.thread[call] == WORKER)
            g_assert_cmpuint(call_site(review->graph, review->symbols, call)->frame.line, ==, 10);
}

/* The wait before the loop is the longest, and the same call follows it as follows the others. */
static Review *long_rounds(double turn) {
    struct stage *stage = stage_new();
    stage->model->process.pid = MAIN;
    for (int round = 0; round <= ROUNDS; round++) {
        stage_launch(stage, .stream = 33, .runs = round ? 15000 : 19000,
                     .script = "app.py:11:main");
        stage_call(stage, CALL_HOST_FUNCTION, .stream = 33, .runs = 5, .script = "app.py:11:main");
        stage_host(stage, stage->gpus[0].all_end - stage->now[MAIN], .system_call = "futex",
                   .script = round ? IN_READBACK
                                   : SITE_PACKAGES "jax/_src/array.py:637:_value < app.py:8:main");
        stage_host(stage, turn, .script = IN_JAX "app.py:11:main");
    }
    stage_launch(stage, .stream = 33, .runs = 10, .script = "app.py:11:main");
    return review_new(stage_end(stage));
}

static void test_a_readback_is_at_the_line_with_most_waits(void) {
    g_autoptr(Review) review = long_rounds(1500);
    review_expect(review, "readback", SEVERITY_WARNING, 12);
}

static void test_waking_is_no_work_to_overlap(void) {
    g_autoptr(Review) review = long_rounds(400);
    review_expect(review, "readback", SEVERITY_INFO, 12);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(test_a_thread_with_its_own_reason_takes_over_from_nobody);
    ADD_TEST(test_a_sleeper_takes_over_however_long_it_then_works);
    ADD_TEST(test_a_sampled_wait_keeps_the_host_work_around_it);
    ADD_TEST(test_waits_shorter_than_the_period_follow_the_sampled_ones);
    ADD_TEST(test_the_breakdown_gives_a_wait_to_the_line_that_slept);
    ADD_TEST(test_a_frameworks_thread_takes_the_line_of_its_driver);
    ADD_TEST(test_a_readback_is_at_the_line_with_most_waits);
    ADD_TEST(test_waking_is_no_work_to_overlap);
    return g_test_run();
}
