/* Predicts a run's length with its graph edited, and with the tracer's own cost left out. */
#ifndef GPUTRACE_ANALYSIS_REPLAY_H
#define GPUTRACE_ANALYSIS_REPLAY_H

#include "analysis/graph.h"

enum replay_change {
    CHANGE_LEAVE_LEGACY = 1 << 0,    /* goes to the stream that it serves, and fences nothing */
    CHANGE_OWN_STREAM = 1 << 1,      /* does not wait for others so changed in its stream */
    CHANGE_NO_WAIT = 1 << 2,         /* the host does not block */
    CHANGE_WAIT_OWN_STREAM = 1 << 3, /* waits for the thread's stream, not the device */
    CHANGE_NO_LOAD_BARRIER = 1 << 4,
    CHANGE_OWN_QUEUE = 1 << 5, /* shares no hardware queue */
    CHANGE_SKIP_COPY_QUEUE = 1 << 6,
    CHANGE_NO_LATENCY = 1 << 7,   /* starts right after the operation before it */
    CHANGE_SHORTER_CALL = 1 << 8, /* the call's own cost falls by amount_ns */
    CHANGE_SHORTER_OP = 1 << 9,   /* its operations' time falls by amount_ns in all */
    CHANGE_SHORTER_GAP = 1 << 10, /* the host work before the call falls by amount_ns */
};

struct replay_edit {
    int64_t amount_ns; /* a negative one lengthens */
    uint32_t call;
    uint32_t change; /* enum replay_change; at most one of them takes the amount */
};

#endif
