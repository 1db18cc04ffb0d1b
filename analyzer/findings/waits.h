/* How neighbouring calls make up one wait, as the rules on copies and syncs both need to know. */
#ifndef GPUTRACE_FINDINGS_WAITS_H
#define GPUTRACE_FINDINGS_WAITS_H

#include "findings/inquiry.h"

/* The explicit wait that the thread makes straight after the call, or MODEL_NONE. */
uint32_t sync_straight_after(const struct graph *graph, uint32_t call);

struct host_turn {
    int64_t code_ns, allocating_ns;
};

/* What the thread does from the call's end to its next launch, looking a few calls ahead. */
struct host_turn host_turn_after(const struct graph *graph, uint32_t call);

/* Appends " At worst it waited 2 ms for solve in stream 13.", if the trace shows that. */
void append_worst_wait(GString *text, const struct inquiry *inquiry, const struct finding *finding);

/* Appends what the lack of GPU times means for the finding. */
void append_untimed_caveat(GString *text);

#endif
