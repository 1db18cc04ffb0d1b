/* Sorts samples of the host into causes, each with one fix and one place in the source. */
#pragma once

#include "analysis/host/purposes.h"
#include "analysis/host/samples.h"
#include "symbols/symbols.h"

enum host_kind {
    HOST_IMPORT,
    HOST_COMPILE,
    HOST_WEIGHTS,
    HOST_INPUT,
    HOST_IO,
    HOST_GC,
    HOST_LOCK,
    HOST_CODE,
    HOST_FRAMEWORK, /* a GPU library's own work for each operator */
    HOST_SLEEP,
    HOST_WAIT, /* for something that the trace does not show */
    HOST_IDLE,
    HOST_KIND_COUNT
};

enum run_phase {
    BEFORE_LOOP, /* with its first step */
    IN_LOOP,
    AFTER_LOOP,
};

#define CAUSE_GIL "the GIL"
#define CAUSE_NO_STACK "code with no stack"

struct host_cause {
    enum host_kind kind;
    enum run_phase phase;
    const char *name;          /* a function of the user's, a library, a package or a lock */
    enum purpose_kind purpose; /* what its stacks share, or PURPOSE_NONE */
    bool is_inferred;
    const struct site *site, *via; /* or NULL */
    const struct site *waiter;     /* where the loop waited, if the cause lay in another thread */
    uint32_t stack;                /* the commonest at the site */
    int64_t shared_ns;             /* in the gaps that have shares */
    int64_t path_ns;               /* on the critical path */

    /* The samples' time, and how much of it was of these sorts. */
    int64_t sampled_ns, writing_ns, reading_ns, decoding_ns;
    int64_t feeding_ns;   /* just ahead of an upload */
    int64_t starved_ns;   /* waiting for a processor */
    int64_t blocked_ns;   /* asleep */
    int64_t disk_ns;      /* waiting for a disk */
    GHashTable *by_stack; /* to its int64_t time */
    uint32_t number;      /* in the order of first appearance */

    /* If it has a waiter: the time of its waits, and of all the threads that worked meanwhile. */
    int64_t awaited_ns, others_ns;
    int64_t last_wait_end_ns; /* so that a wait counts once */
};

struct cause_weight {
    struct host_cause *cause;
    int64_t weight_ns;
    const struct site *site; /* where the cause's lines are told apart; else NULL */
};

/* The stretch between two of a thread's calls that samples are taken from. */
struct host_gap {
    struct stretch time;
    uint32_t thread;
    uint32_t call; /* that ends it; MODEL_NONE for the last, up to the program's exit */
    enum run_phase phase;
    bool feeds_gpu;
};

struct host_causes *host_causes_new(const struct host_samples *samples, struct symbols *symbols,
                                    struct purposes *purposes);

/* Appends struct cause_weight for that part of a sample. One wait may have several causes. */
void host_causes_weigh(struct host_causes *causes, const struct host_gap *gap,
                       const struct model_host_sample *sample, struct stretch part,
                       GArray *weights);

/* With no sample: the cause that a call's stack suggests for the gap beside it. */
struct host_cause *host_causes_suppose(struct host_causes *causes, const struct host_gap *gap,
                                       struct purpose purpose, uint32_t stack);

/* Settles each cause's kind and site, and frees the rest. Returns the array of struct host_cause.
 */
GPtrArray *host_causes_finish(struct host_causes *causes);

/* "compiling (Triton)", to follow a time. Interned. */
const char *host_cause_activity(const struct host_cause *cause);

/* For JSON. */
const char *host_kind_name(enum host_kind kind);
const char *run_phase_name(enum run_phase phase);
