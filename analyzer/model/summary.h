/*
 * What is kept of one process's report, so that a job of any size can be merged. Times are
 * MODEL_UNKNOWN_NS where the report has none. The summary owns its strings, which are raw.
 */
#ifndef GPUTRACE_MODEL_SUMMARY_H
#define GPUTRACE_MODEL_SUMMARY_H

#include "model/model.h"

/* Strings other than id, severity and message may be NULL. */
struct summary_finding {
    const char *id, *severity, *message, *detail, *fix;
    const char *file, *function, *label, *source_text, *library;
    int64_t line; /* 0 if unknown */
    int64_t count, cost_ns, saving_ns;
    int64_t example_ns; /* when its worst instance began */
};

struct summary_kernel {
    const char *name;
    int64_t total_ns;
};

struct summary {
    const char *path;
    const char *program, *host; /* or NULL */
    int64_t pid, world_size;    /* 0 if unknown */
    int64_t rank;               /* -1 if none */

    bool complete, gpu_timing, gpu_complete;
    int64_t dropped_records, unrecorded_launches;
    int64_t wall_ns, working_ns, gpu_busy_ns, kernel_count, idle_ns, unexplained_ns;
    int64_t waiting_ns; /* for other ranks */
    bool communicates;

    /* Without warm-up. step_count is 0 if there is no loop. */
    int64_t step_count, warmup_count, steps_start_ns, steps_ns, steps_waiting_ns, step_median_ns,
        step_p99_ns;

    GArray *findings; /* struct summary_finding */
    GArray *kernels;  /* struct summary_kernel: those with most time */
    GPtrArray *notes;
    GStringChunk *strings;
};

struct summary *summary_new(const char *path);
void summary_free(struct summary *summary);

#endif
