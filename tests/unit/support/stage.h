/*
 * Runs a program on an imaginary GPU that keeps CUDA's ordering rules and has room for everything,
 * and tells the story of it. So a test states a program, not its times, and can run the fixed form
 * for the saving to expect. Times are in microseconds:
 *
 *     struct stage *stage = stage_new();
 *     stage_launch(stage, .stream = 1, .runs = 100, .line = 7);
 *     stage_call(stage, CALL_DEVICE_SYNC, .after = 20);
 *     g_autoptr(Review) review = review_new(stage_end(stage));
 */
#ifndef GPUTRACE_TESTS_STAGE_H
#define GPUTRACE_TESTS_STAGE_H

#include "findings/diagnosis.h"
#include "story.h"

enum {
    STAGE_THREADS = 4,
    STAGE_DEVICES = 2,
    STAGE_STREAMS = 64,
    STAGE_EVENTS = 16,
    STAGE_NON_BLOCKING = 32, /* this stream and those above it are */
};

struct stage_gpu {
    double stream_end[STAGE_STREAMS], legacy_end, blocking_end, all_end, barrier_end;
};

struct stage {
    struct model *model;
    double now[STAGE_THREADS]; /* when each thread's last call ended */
    double event_end[STAGE_EVENTS];
    struct stage_gpu gpus[STAGE_DEVICES];
    bool launches_block, is_light;
};

/*
 * One call. The fields after `loads` are those of struct story_event in story.h. An event is an
 * `object`, and a stream that is created or destroyed is the `stream`.
 */
struct act {
    double after; /* the thread's own work before it */
    double costs; /* the call's own time; 4 by default */
    double runs;  /* its operation's time; with none, nothing runs */
    bool loads;   /* it loads its kernel first */
    const char *name, *kernel, *script, *library;
    uint32_t stream, device, thread, line, blocks, threads;
    uint64_t object, other, bytes;
    uint16_t result, flags;
    uint8_t source, destination;
    const struct story_touch *touches;
    uint32_t touch_flags;
    uint64_t content;
};

struct stage *stage_new(void);
void stage_play(struct stage *stage, enum call_kind kind, struct act act);

/* The thread spends so long between calls, and is sampled. Its `at` and `until` are not used. */
void stage_spend(struct stage *stage, double length, struct story_sample sample);
#define stage_host(stage, length, ...)                                                             \
    stage_spend(stage, length, (struct story_sample){__VA_ARGS__})

/* When the last call or operation so far ends. */
double stage_length(const struct stage *stage);

/* Frees the stage, and returns its unfinished model. */
struct model *stage_end(struct stage *stage);

#define stage_call(stage, kind, ...) stage_play(stage, kind, (struct act){__VA_ARGS__})
#define stage_launch(stage, ...) stage_call(stage, CALL_LAUNCH, __VA_ARGS__)
#define stage_copy(stage, ...) stage_call(stage, CALL_COPY, __VA_ARGS__)
#define stage_sync(stage, ...) stage_call(stage, CALL_DEVICE_SYNC, __VA_ARGS__)
#define UPLOAD(kind) .source = MEMORY_##kind, .destination = MEMORY_DEVICE
#define DOWNLOAD(kind) .source = MEMORY_DEVICE, .destination = MEMORY_##kind

/* A diagnosis that owns its model and symbols. */
typedef struct diagnosis Review;

/* Finishes the model. */
Review *review_new(struct model *model);
void review_free(Review *review);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Review, review_free)

/* The first finding with that id, or NULL. */
const struct finding *review_find(const Review *review, const char *id);

/* Asserts that there is such a finding, at that line or for 0 at none. */
const struct finding *review_expect(const Review *review, const char *id, enum severity severity,
                                    uint32_t line);
void review_expect_no_warning(const Review *review);

/*
 * Plays a program in its slow and its fixed form. The slow one's first finding must be that
 * warning, with the difference between the two as its saving, to within 5%. Other findings may
 * follow it. The fixed form must have no warning.
 */
void review_expect_cure(void (*program)(struct stage *stage, bool is_fixed), const char *id,
                        uint32_t line);

#define ADD_TEST(function) g_test_add_func("/" #function, function)
#define assert_says(text, words) g_assert_cmpstr(strstr(text, words) ? (words) : (text), ==, words)
#define assert_near_us(ns, us, within_us)                                                          \
    g_assert_cmpfloat_with_epsilon((double)(ns) / 1000, us, within_us)

#endif
