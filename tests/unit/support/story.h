/*
 * Builds a model from a few lines that read as what happened. Times are in microseconds, and every
 * field may be left out:
 *
 *     struct model *model = story_new();
 *     story_launch(model, .at = 10, .until = 15, .stream = 13, .gpu_at = 20, .gpu_until = 120);
 *     story_call(model, CALL_DEVICE_SYNC, .at = 16, .until = 122, .line = 88);
 *     model_finish(model);
 */
#ifndef GPUTRACE_TESTS_STORY_H
#define GPUTRACE_TESTS_STORY_H

#include "model/accesses.h"
#include "model/builder.h"

#define US(microseconds) ((int64_t)((microseconds)*1000.0 + 0.5))
#define STORY_FILE "app.cu"

/*
 * An address lies in the last buffer that a CALL_ALLOC put there. If there is none, BUFFER(n) is
 * the start of 4 GiB of device memory, PINNED_BUFFER(n) of pinned and PAGEABLE_BUFFER(n) of
 * pageable memory, for n from 1 to 255:
 *
 *     .touches = TOUCHES({BUFFER(1), ACCESS_READ}, {BUFFER(2) + 64, ACCESS_WRITE, .bytes = 64})
 */
struct story_touch {
    uint64_t address;
    enum access_mode mode;
    uint64_t bytes;
    uint32_t pitch, row_bytes;
    uint8_t traits, element_bytes;
};

#define BUFFER(n) ((uint64_t)(n) << 32)
#define PINNED_BUFFER(n) BUFFER(256 + (n))
#define PAGEABLE_BUFFER(n) BUFFER(512 + (n))
#define TOUCHES(...) ((const struct story_touch[]){__VA_ARGS__, {0}})

/* All that a copy needs but its kinds of memory. */
#define COPIES(to, from, size)                                                                     \
    .bytes = (size), .touches = TOUCHES({from, ACCESS_READ, size}, {to, ACCESS_WRITE, size})

struct story_event {
    double at, until;         /* on the host; until defaults to at + 1 */
    double gpu_at, gpu_until; /* with no gpu_until, nothing ran */
    const char *name;         /* the call's; by default the usual one for its kind */
    const char *kernel;       /* "kernel" by default */
    uint32_t stream;          /* an id; 0 and 7 are the legacy stream, and others are blocking */
    uint32_t device, thread;  /* an ordinal and an id */
    uint32_t line;            /* of STORY_FILE; 0 gives no stack */
    const char *script;       /* Python frames, as in struct story_sample */
    const char *library;      /* a shared object through which that line made the call */
    uint32_t correlation;     /* a new one by default */
    uint32_t blocks, threads; /* 1 and 32 by default */
    uint32_t graph;
    uint64_t object, other, bytes;
    uint16_t result, flags, channel;
    uint8_t source, destination;
    const struct story_touch *touches; /* with none, what it touches is unknown */
    uint32_t touch_flags;              /* enum access_list_flag; for CALL_ALLOC, enum buffer_flag */
    uint64_t content; /* the hash of a copy's host side; in its upper half, the whole hash */
};

/* An unfinished, complete model with every feature, whose device 0 has 132 SMs. */
struct model *story_new(void);

/* Sets a stream's enum stream_flag on device 0, and returns its index. */
uint32_t story_stream(struct model *model, uint32_t id, uint32_t flags);

/* Adds a call, and its operation if it has gpu_until. Returns the correlation. */
uint32_t story_add_call(struct model *model, enum call_kind kind, struct story_event event);

/* Adds an operation alone, as a graph's node is; .correlation ties it to a call. */
void story_add_op(struct model *model, enum op_kind kind, struct story_event event);

void story_add_span(struct model *model, enum span_kind kind, struct story_event event);
void story_add_range(struct model *model, struct story_event event);

#define STORY_PERIOD_US 2000

/*
 * What a thread did from `at` to `until`. It is read at each multiple of STORY_PERIOD_US, so a
 * shorter stretch may leave no sample. Frames are innermost first, with " < " between them:
 *
 *     story_sample(model, .at = 0, .until = 9000, .system_call = "futex",
 *                  .script = "/site-packages/torch/utils/data/dataloader.py:1310:_try_get_data"
 *                            " < app.py:50:train",
 *                  .native = "libc.so.6:sem_wait < libtorch_cpu.so:");
 */
struct story_sample {
    double at, until;
    uint32_t thread, holder; /* ids; a holder of 0 is none */
    uint32_t line;           /* of STORY_FILE, where there is no `native` */
    const char *script;      /* file:line:function */
    const char *native;      /* library:exported name */
    const char *system_call; /* with one, the state is THREAD_SLEEPING unless it is given */
    uint8_t state, target, flags;
};

void story_add_sample(struct model *model, struct story_sample told);
#define story_sample(model, ...) story_add_sample(model, (struct story_sample){__VA_ARGS__})

#define STORY_EVENT(...) ((struct story_event){__VA_ARGS__})
#define story_call(model, kind, ...) story_add_call(model, kind, STORY_EVENT(__VA_ARGS__))
#define story_launch(model, ...) story_call(model, CALL_LAUNCH, __VA_ARGS__)
#define story_copy(model, ...) story_call(model, CALL_COPY, __VA_ARGS__)
#define story_memset(model, ...) story_call(model, CALL_MEMSET, __VA_ARGS__)
#define story_op(model, kind, ...) story_add_op(model, kind, STORY_EVENT(__VA_ARGS__))
#define story_span(model, kind, ...) story_add_span(model, kind, STORY_EVENT(__VA_ARGS__))
#define story_range(model, ...) story_add_range(model, STORY_EVENT(__VA_ARGS__))

#endif
