/* The findings that come from samples of the host, and from calls' stacks where there are none. */
#include <math.h>
#include <unistd.h>

#include "findings/verdict.h"
#include "result/gate.h"
#include "stage.h"

#define TORCH "/env/site-packages/torch/"
#define IN_LOADER TORCH "utils/data/dataloader.py:700:__next__ < /app.py:20:train"
#define IN_SAVE TORCH "serialization.py:900:save < /app.py:21:train"
#define IN_TRITON "/env/site-packages/triton/compiler/compiler.py:300:compile < /app.py:22:train"
#define IN_SCORE "/app.py:5:score < /app.py:23:train"
#define AT_LAUNCH "/app.py:30:train"

enum {
    ROUNDS = 50,
    HOST_US = 20000,
    GPU_US = 30000,
    BRIEF_GPU_US = 100, /* so that overlapping the two would not do instead */
    OTHER_THREAD = 1,
    LAUNCH_LINE = 30,
};

/* What the loop's thread does in each round, and what another thread does meanwhile. */
struct chore {
    const char *id;
    uint32_t line;
    const char *via_file; /* or NULL */
    enum confidence confidence;
    struct story_sample own, other;
};

/* clang-format off */
static const struct chore chores[] = {
    {"data-loader", 20, TORCH "utils/data/dataloader.py", MEASURED, {.script = IN_LOADER}},
    {"blocking-io", 21, TORCH "serialization.py", MEASURED,
     {.script = IN_SAVE, .system_call = "write"}},
    {"recompile", 22, "/env/site-packages/triton/compiler/compiler.py", MEASURED,
     {.script = IN_TRITON}},
    {"host-hotspot", 5, NULL, MEASURED, {.script = IN_SCORE}},
    {"garbage-collection", 5, NULL, MEASURED, {.script = IN_SCORE, .flags = HOST_FLAG_COLLECTING}},
    {"lock-contention", 60, NULL, MEASURED,
     {.script = IN_SCORE, .system_call = "futex", .flags = HOST_FLAG_WANTS_GIL,
      .holder = OTHER_THREAD},
     {.thread = OTHER_THREAD, .script = "/app.py:60:monitor"}},
    /* A Python lock names no holder. */
    {"lock-contention", 60, NULL, INFERRED, {.script = IN_SCORE, .system_call = "futex"},
     {.thread = OTHER_THREAD, .script = "/app.py:60:monitor"}},
};
/* clang-format on */

static void launch(struct stage *stage, double gpu_us) {
    stage_launch(stage, .stream = 1, .runs = gpu_us, .script = AT_LAUNCH);
}

static void await(struct stage *stage) {
    stage_call(stage, CALL_STREAM_SYNC, .stream = 1, .script = "/app.py:31:train");
}

static void do_chore(struct stage *stage, const struct chore *chore, double host_us) {
    if (chore->other.thread) {
        stage->now[OTHER_THREAD] = stage->now[0];
        stage_spend(stage, host_us, chore->other);
    }
    stage_spend(stage, host_us, chore->own);
}

static struct model *loop_with(struct story_sample sample, double host_us, double gpu_us) {
    struct stage *stage = stage_new();
    for (int round = 0; round < ROUNDS; round++) {
        stage_spend(stage, host_us, sample);
        launch(stage, gpu_us);
        await(stage);
    }
    return stage_end(stage);
}

static void assert_host_adds_up(const Review *review) {
    const struct result *result = result_new(review, RESULT_REPORT);
    int64_t sum_ns = result->host.unseen_ns;
    g_assert_cmpint(sum_ns, >=, 0);
    ARRAY_EACH(const struct result_host_part, part, result->host.parts) {
        g_assert_cmpint(part->total_ns, >, 0);
        sum_ns += part->total_ns;
    }
    g_assert_cmpint(sum_ns, ==, result->host.total_ns);
    result_free(result);
}

static void test_chore_that_holds_the_gpu_up(gconstpointer data) {
    const struct chore *chore = data;
    struct stage *stage = stage_new();
    for (int round = 0; round < ROUNDS; round++) {
        do_chore(stage, chore, HOST_US);
        launch(stage, BRIEF_GPU_US);
        await(stage);
    }
    g_autoptr(Review) review = review_new(stage_end(stage));
    const struct finding *finding = review_expect(review, chore->id, SEVERITY_WARNING, chore->line);
    g_assert_true(finding == review->findings->pdata[0]);
    /* The first rounds are the loop's warm-up. */
    assert_near_us(finding->saving_ns, (ROUNDS - 2) * HOST_US, 2 * HOST_US);
    g_assert_cmpint(finding->confidence, ==, chore->confidence);
    g_assert_cmpstr(finding->via ? finding->via->frame.file : NULL, ==, chore->via_file);
    assert_host_adds_up(review);
}

static void test_chore_behind_gpu_work(gconstpointer chore) {
    struct stage *stage = stage_new();
    for (int round = 0; round < ROUNDS; round++) {
        launch(stage, GPU_US);
        do_chore(stage, chore, HOST_US);
        await(stage);
    }
    g_autoptr(Review) review = review_new(stage_end(stage));
    review_expect_no_warning(review);
    assert_host_adds_up(review);
}

static Review *review_untimed_loop(double gpu_us, bool overlaps) {
    struct stage *stage = stage_new();
    stage->is_light = true;
    for (int round = 0; round < ROUNDS; round++) {
        launch(stage, gpu_us);
        if (!overlaps)
            await(stage);
        stage_host(stage, HOST_US, .script = IN_LOADER);
        await(stage);
    }
    return review_new(stage_end(stage));
}

static void test_host_work_beside_untimed_kernels_is_not_priced(void) {
    g_autoptr(Review) hidden = review_untimed_loop(GPU_US, true);
    review_expect(hidden, "data-loader", SEVERITY_INFO, 20);
    g_autoptr(Review) longer = review_untimed_loop(HOST_US / 2.0, true);
    g_assert_cmpint(review_expect(longer, "data-loader", SEVERITY_WARNING, 20)->saving_ns, <, 0);
    g_autoptr(Review) exposed = review_untimed_loop(GPU_US, false);
    assert_near_us(review_expect(exposed, "data-loader", SEVERITY_WARNING, 20)->saving_ns,
                   (ROUNDS - 2) * HOST_US, 2 * HOST_US);
}

static void test_workers_for_a_loader_in_the_loop(void) {
    g_autoptr(Review) review =
        review_new(loop_with((struct story_sample){.script = IN_LOADER}, 35000, 10000));
    assert_says(review_expect(review, "data-loader", SEVERITY_WARNING, 20)->fix, "About 4 workers");
}

static void test_workers_for_a_loader_in_a_window(void) {
    struct model *model = loop_with((struct story_sample){.script = IN_LOADER}, 35000, 10000);
    model->part.has_later = true;
    g_autoptr(Review) review = review_new(model);
    assert_says(review_expect(review, "data-loader", SEVERITY_WARNING, 20)->fix, "About 4 workers");
}

static void test_workers_for_a_loader_that_overlaps_the_gpu(void) {
    struct stage *stage = stage_new();
    for (int round = 0; round < ROUNDS; round++) {
        stage_host(stage, 35000, .script = IN_LOADER);
        launch(stage, 10000);
    }
    await(stage);
    g_autoptr(Review) review = review_new(stage_end(stage));
    assert_says(review_expect(review, "data-loader", SEVERITY_WARNING, 20)->fix, "About 4 workers");
}

static void test_one_very_slow_batch_hides_no_others(void) {
    struct stage *stage = stage_new();
    for (int round = 0; round < ROUNDS; round++) {
        stage_host(stage, round == ROUNDS / 2 ? 100 * HOST_US : HOST_US, .script = IN_LOADER);
        launch(stage, BRIEF_GPU_US);
        await(stage);
    }
    g_autoptr(Review) review = review_new(stage_end(stage));
    g_assert_cmpuint(review_expect(review, "data-loader", SEVERITY_WARNING, 20)->count, >,
                     ROUNDS / 2);
}

/* Two busy workers make a batch in 43 ms, and the GPU uses one in 10. */
static void test_workers_for_a_loader_that_has_some(void) {
    struct model *model =
        loop_with((struct story_sample){.script = IN_LOADER, .system_call = "futex"}, 33000, 10000);
    struct model_children two = {
        .start_ns = 500000000, .end_ns = 1500000000, .cpu_ns = 2000000000, .count = 2};
    g_array_append_val(model->children, two);
    g_autoptr(Review) review = review_new(model);
    const struct finding *finding = review_expect(review, "data-loader", SEVERITY_WARNING, 20);
    assert_says(finding->detail, "2 workers cannot keep up");
    assert_says(finding->fix, "About 9 workers");
}

static void test_threads_for_a_pool_that_has_some(void) {
    for (uint32_t threads = 1; threads <= 3; threads += 2) {
        struct stage *stage = stage_new();
        for (int round = 0; round < ROUNDS; round++) {
            for (uint32_t thread = 0; thread < threads; thread++)
                story_sample(stage->model, .thread = 100 + thread, .at = stage->now[0],
                             .until = stage->now[0] + 35000, .script = "/app.py:60:load");
            stage_host(stage, 35000, .system_call = "futex",
                       .script = "/usr/lib/python3.11/threading.py:5:wait < /app.py:9:train");
            stage_copy(stage, UPLOAD(PINNED), .stream = 1, .bytes = 4 << 20, .runs = BRIEF_GPU_US,
                       .script = AT_LAUNCH);
            launch(stage, 10000);
            await(stage);
        }
        g_autoptr(Review) review = review_new(stage_end(stage));
        assert_says(review_expect(review, "data-loader", SEVERITY_WARNING, 60)->fix,
                    threads == 1 ? "About 5 threads" : "About 14 threads");
    }
}

static void test_a_collection_on_entering_a_function_is_its_callers(void) {
    g_autofree char *path = NULL;
    close(g_file_open_tmp("XXXXXX.py", &path, NULL));
    g_assert_true(
        g_file_set_contents(path, "@timed\ndef make():\n    return [[]]\nmake()\n", -1, NULL));
    for (int line = 1; line <= 3; line++) {
        g_autofree char *script = g_strdup_printf("%s:%d:make < %s:4:train", path, line, path);
        struct story_sample collects = {.script = script, .flags = HOST_FLAG_COLLECTING};
        g_autoptr(Review) review = review_new(loop_with(collects, HOST_US, BRIEF_GPU_US));
        review_expect(review, "garbage-collection", SEVERITY_WARNING, line < 3 ? 4 : 3);
    }
    unlink(path);
}

static void test_no_number_of_workers_feeds_an_idle_gpu(void) {
    g_autoptr(Review) review =
        review_new(loop_with((struct story_sample){.script = IN_LOADER}, 200000, 5));
    assert_says(review_expect(review, "data-loader", SEVERITY_WARNING, 20)->fix,
                "No number of workers");
}

static void test_a_thread_for_each_task_is_blamed_for_its_wait(void) {
    struct stage *stage = stage_new();
    for (uint32_t task = 0; task < 1000; task++) {
        story_sample(stage->model, .thread = 100 + task, .at = stage->now[0],
                     .until = stage->now[0] + HOST_US, .script = "/app.py:60:work");
        stage_host(stage, HOST_US, .system_call = "futex",
                   .script = "/usr/lib/python3.11/threading.py:5:join < /app.py:9:train");
        launch(stage, BRIEF_GPU_US);
    }
    g_autoptr(Review) review = review_new(stage_end(stage));
    const struct finding *finding = review_expect(review, "host-hotspot", SEVERITY_WARNING, 60);
    assert_near_us(finding->saving_ns, 1000 * HOST_US, 10 * HOST_US);
    assert_says(finding->detail, "waits for at app.py:9");
}

static void test_functions_of_one_name_in_two_files_stay_apart(void) {
    struct stage *stage = stage_new();
    for (int round = 0; round < ROUNDS; round++) {
        stage_host(stage, HOST_US, .script = "/encoder.py:5:forward < /app.py:23:train");
        stage_host(stage, 2 * HOST_US, .script = "/decoder.py:7:forward < /app.py:24:train");
        launch(stage, BRIEF_GPU_US);
        await(stage);
    }
    g_autoptr(Review) review = review_new(stage_end(stage));
    assert_near_us(review_expect(review, "host-hotspot", SEVERITY_WARNING, 7)->saving_ns,
                   (ROUNDS - 2) * 2 * HOST_US, 4 * HOST_US);
}

/* Outputs follow this order, so it must not depend on where malloc() puts a cause. */
static void test_a_gaps_shares_are_in_the_order_of_their_causes(void) {
    enum {
        FUNCTIONS = 200
    };
    struct stage *stage = stage_new();
    for (int i = 0; i < FUNCTIONS; i++) {
        g_autofree char *script = g_strdup_printf("/app.py:%d:f%03d < /app.py:9:train", 100 + i, i);
        stage_host(stage, 2 * STORY_PERIOD_US, .script = script);
    }
    launch(stage, BRIEF_GPU_US);
    g_autoptr(Review) review = review_new(stage_end(stage));
    const struct host_share *shares = (const void *)review->host->shares->data;
    g_assert_cmpuint(review->host->shares->len, ==, FUNCTIONS);
    for (int i = 1; i < FUNCTIONS; i++)
        g_assert_cmpstr(shares[i - 1].cause->name, <, shares[i].cause->name);
}

static void test_code_before_a_helper_threads_upload_is_input(void) {
    static const struct chore prepares = {
        .own = {.script = IN_SCORE}, .other = {.thread = OTHER_THREAD, .system_call = "futex"}};
    struct stage *stage = stage_new();
    for (int round = 0; round < ROUNDS; round++) {
        do_chore(stage, &prepares, HOST_US / 2.0);
        stage_launch(stage, .thread = OTHER_THREAD, .stream = 2, .runs = 1, .line = 90);
        do_chore(stage, &prepares, HOST_US / 2.0);
        stage_copy(stage, UPLOAD(PINNED), .flags = CALL_FLAG_ASYNC, .thread = OTHER_THREAD,
                   .stream = 1, .bytes = 4 << 20, .runs = BRIEF_GPU_US, .line = 90);
        stage->now[0] = stage->now[OTHER_THREAD];
        launch(stage, BRIEF_GPU_US);
        await(stage);
    }
    g_autoptr(Review) review = review_new(stage_end(stage));
    review_expect(review, "data-loader", SEVERITY_WARNING, 5);
}

static void test_long_pauses_before_the_loop_hide_nothing_in_it(void) {
    struct stage *stage = stage_new();
    for (int piece = 0; piece < 6; piece++) {
        stage_call(stage, CALL_EVENT_RECORD, .stream = 1, .object = 1, .script = "/app.py:9:load");
        stage_host(stage, 20.0 * ROUNDS * HOST_US, .script = "/app.py:8:load");
    }
    stage_call(stage, CALL_EVENT_RECORD, .stream = 1, .object = 1, .script = "/app.py:9:load");
    for (int round = 0; round < ROUNDS; round++) {
        stage_host(stage, HOST_US, .script = IN_LOADER);
        launch(stage, BRIEF_GPU_US);
        await(stage);
    }
    g_autoptr(Review) review = review_new(stage_end(stage));
    review_expect(review, "data-loader", SEVERITY_WARNING, 20);
}

static void test_first_compilation_is_slow_start(void) {
    struct stage *stage = stage_new();
    stage_host(stage, 900000, .script = IN_TRITON);
    for (int round = 0; round < ROUNDS; round++) {
        launch(stage, GPU_US);
        await(stage);
    }
    g_autoptr(Review) review = review_new(stage_end(stage));
    review_expect_no_warning(review);
    g_assert_null(review_find(review, "recompile"));
    const struct finding *finding = review_expect(review, "slow-start", SEVERITY_INFO, 22);
    assert_says(finding->headline, "compiling");
    assert_near_us(finding->cost_ns, 900000, 2 * STORY_PERIOD_US);
}

static void test_one_late_compilation_does_not_recur(void) {
    struct stage *stage = stage_new();
    for (int round = 0; round < ROUNDS; round++) {
        if (round == ROUNDS / 2)
            stage_host(stage, 900000, .script = IN_TRITON);
        launch(stage, GPU_US);
        await(stage);
    }
    g_autoptr(Review) review = review_new(stage_end(stage));
    g_assert_null(review_find(review, "recompile"));
    review_expect(review, "slow-start", SEVERITY_INFO, 22);
}

static void test_slow_start_names_imports_and_leaves_the_rest_unseen(void) {
    struct stage *stage = stage_new();
    stage->now[0] = 300000;
    stage_host(stage, 2000000,
               .script = TORCH "__init__.py:9:<module> < <frozen importlib._bootstrap>:1:_load"
                               " < /app.py:2:<module>");
    for (int round = 0; round < ROUNDS; round++) {
        launch(stage, GPU_US);
        await(stage);
    }
    g_autoptr(Review) review = review_new(stage_end(stage));
    const struct finding *finding = review_expect(review, "slow-start", SEVERITY_INFO, 2);
    assert_says(finding->headline, "imports take");
    assert_says(finding->detail, "torch");
    assert_near_us(review->host->unseen_ns, 300000, 2 * STORY_PERIOD_US);
    assert_host_adds_up(review);
}

static struct model *unsampled(struct stage *stage) {
    stage->model->features &= ~MODEL_HAS_HOST_SAMPLES;
    return stage_end(stage);
}

static void test_loader_is_inferred_from_its_ranges(void) {
    struct stage *stage = stage_new();
    for (int round = 0; round < ROUNDS; round++) {
        story_range(stage->model, .at = stage->now[0], .until = stage->now[0] + HOST_US,
                    .name = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__");
        stage->now[0] += HOST_US;
        launch(stage, GPU_US);
        await(stage);
    }
    g_autoptr(Review) review = review_new(unsampled(stage));
    const struct finding *finding =
        review_expect(review, "data-loader", SEVERITY_WARNING, LAUNCH_LINE);
    g_assert_cmpint(finding->confidence, ==, INFERRED);
    assert_says(finding->detail, "was not sampled");
    assert_host_adds_up(review);
}

/* The writing follows the checkpoint's last call, so the next call's line is innocent. */
static void test_checkpoint_is_inferred_from_its_copy(void) {
    struct stage *stage = stage_new();
    for (int round = 0; round < ROUNDS; round++) {
        launch(stage, GPU_US);
        await(stage);
        stage_copy(stage, DOWNLOAD(PINNED), .stream = 1, .bytes = 1 << 20, .runs = 50,
                   .script = IN_SAVE);
        stage->now[0] += HOST_US;
    }
    g_autoptr(Review) review = review_new(unsampled(stage));
    const struct finding *finding = review_expect(review, "blocking-io", SEVERITY_WARNING, 21);
    g_assert_cmpint(finding->confidence, ==, INFERRED);
    g_assert_cmpstr(finding->via->frame.function, ==, "save");
}

/* As running native code is where perf events are refused. */
static void test_samples_with_no_stack_blame_nobody(void) {
    g_autoptr(Review) review =
        review_new(loop_with((struct story_sample){0}, HOST_US, BRIEF_GPU_US));
    review_expect_no_warning(review);
    const struct finding *finding = review_expect(review, "host-bound", SEVERITY_INFO, LAUNCH_LINE);
    assert_says(finding->detail, "code with no stack");
    g_assert_null(strstr(finding->fix, "operators"));
    assert_host_adds_up(review);
}

static void test_overlapping_samples_with_no_period_count_once(void) {
    struct model *model =
        loop_with((struct story_sample){.script = IN_SCORE}, HOST_US, BRIEF_GPU_US);
    g_autoptr(GArray) copies = g_array_copy(model->host_samples);
    g_array_append_vals(model->host_samples, copies->data, copies->len);
    model->sampling.period_ns = 0;
    g_autoptr(Review) review = review_new(model);
    const struct finding *finding = review_expect(review, "host-hotspot", SEVERITY_WARNING, 5);
    assert_near_us(finding->saving_ns, (ROUNDS - 2) * HOST_US, 2 * HOST_US);
    assert_host_adds_up(review);
}

static bool passes_max_saving(const struct result *result, double max_saving) {
    g_autoptr(GArray) none = ARRAY_NEW(struct gate_choice);
    g_autoptr(GArray) results = gate_judge(&(struct gate){none, none, max_saving, NAN}, result);
    return gate_passed(results);
}

/* A hot spot of 7% of the run is only a note, and one of 40% a warning. */
static void test_verdict_and_check_agree_on_a_saving(void) {
    static const struct {
        double host_us;
        enum verdict verdict;
    } runs[] = {{8000, VERDICT_MINOR_SAVING}, {66000, VERDICT_PROBLEMS}, {0, VERDICT_HOST_BOUND}};
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        struct stage *stage = stage_new();
        for (int round = 0; round < ROUNDS; round++) {
            stage_host(stage, runs[i].host_us, .script = IN_SCORE);
            stage_host(stage, 100000, .script = TORCH "nn/functional.py:9:linear < " AT_LAUNCH);
            launch(stage, BRIEF_GPU_US);
        }
        g_autoptr(Review) review = review_new(stage_end(stage));
        g_assert_cmpint(verdict_of(review, true), ==, runs[i].verdict);
        const struct result *result = result_new(review, RESULT_REPORT);
        g_assert_cmpint(passes_max_saving(result, 0.05), ==, runs[i].verdict == VERDICT_HOST_BOUND);
        g_assert_true(passes_max_saving(result, 0.5));
        result_free(result);
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(chores); i++) {
        g_autofree char *slow = g_strdup_printf("/slow/%zu-%s", i, chores[i].id);
        g_autofree char *hidden = g_strdup_printf("/hidden/%zu-%s", i, chores[i].id);
        g_test_add_data_func(slow, &chores[i], test_chore_that_holds_the_gpu_up);
        g_test_add_data_func(hidden, &chores[i], test_chore_behind_gpu_work);
    }
    ADD_TEST(test_host_work_beside_untimed_kernels_is_not_priced);
    ADD_TEST(test_workers_for_a_loader_in_the_loop);
    ADD_TEST(test_workers_for_a_loader_in_a_window);
    ADD_TEST(test_workers_for_a_loader_that_overlaps_the_gpu);
    ADD_TEST(test_one_very_slow_batch_hides_no_others);
    ADD_TEST(test_workers_for_a_loader_that_has_some);
    ADD_TEST(test_threads_for_a_pool_that_has_some);
    ADD_TEST(test_a_collection_on_entering_a_function_is_its_callers);
    ADD_TEST(test_no_number_of_workers_feeds_an_idle_gpu);
    ADD_TEST(test_a_thread_for_each_task_is_blamed_for_its_wait);
    ADD_TEST(test_functions_of_one_name_in_two_files_stay_apart);
    ADD_TEST(test_a_gaps_shares_are_in_the_order_of_their_causes);
    ADD_TEST(test_code_before_a_helper_threads_upload_is_input);
    ADD_TEST(test_long_pauses_before_the_loop_hide_nothing_in_it);
    ADD_TEST(test_first_compilation_is_slow_start);
    ADD_TEST(test_one_late_compilation_does_not_recur);
    ADD_TEST(test_slow_start_names_imports_and_leaves_the_rest_unseen);
    ADD_TEST(test_loader_is_inferred_from_its_ranges);
    ADD_TEST(test_checkpoint_is_inferred_from_its_copy);
    ADD_TEST(test_samples_with_no_stack_blame_nobody);
    ADD_TEST(test_overlapping_samples_with_no_period_count_once);
    ADD_TEST(test_verdict_and_check_agree_on_a_saving);
    return g_test_run();
}
