/* What the replay's host side (replay.c) and GPU side (replay_work.c) share. */
#ifndef GPUTRACE_ANALYSIS_REPLAY_STATE_H
#define GPUTRACE_ANALYSIS_REPLAY_STATE_H

#include "analysis/replay_streams.h"

enum task_kind {
    TASK_UNREPORTED,
    TASK_OP,
    TASK_CALL_RESUMES,
};

/* All the edits to one call. Interned, so it has no padding. */
struct call_changes {
    int64_t shorter_call_ns, shorter_op_ns;
    uint32_t flags; /* enum replay_change */
    int32_t stream;
    int64_t branch;
};

struct replay {
    const struct graph *graph;
    const struct model *model;
    struct schedule *schedule;
    struct replay_streams *streams;
    struct prediction *prediction; /* or NULL */
    GHashTable *channels;          /* NULL if there are queues for all streams */
    GArray *issued;                /* scratch, for one call's operations */
};

void replay_work_open(struct replay *replay);
void replay_work_close(struct replay *replay);

/* Submits the call's operations. The task that it returns ends with the last of them. */
task_id replay_work_issue(struct replay *replay, uint32_t call, const struct call_changes *changes,
                          struct place place, int64_t issue_ns);

/* Submits the operations with no call that come after so many calls, the last of which starts now.
 */
void replay_work_issue_strays(struct replay *replay, uint32_t calls_before, int64_t now_ns);

#endif
