/*
 * What a rule works with. A rule reads the diagnosis so far and reports findings; the diagnosis
 * then replays each one's edits to price it, settles its severity and sorts them.
 */
#ifndef GPUTRACE_FINDINGS_INQUIRY_H
#define GPUTRACE_FINDINGS_INQUIRY_H

#include "analysis/replay.h"
#include "findings/diagnosis.h"

struct inquiry {
    const struct model *model;
    struct symbols *symbols;
    const struct graph *graph;
    struct diagnosis *diagnosis;
};

/*
 * Adds a finding at the site of call, which may be MODEL_NONE, for the rule to fill in. It starts
 * with the type's severity, a count of 1, no edits, and that call as its example.
 */
struct finding *inquiry_report(struct inquiry *inquiry, const struct finding_type *type,
                               uint32_t call);

/* Makes a change to a call, and the operations that it issued, part of the finding's fix. */
void finding_edit(struct finding *finding, uint32_t call, enum replay_change change,
                  int64_t amount_ns);

#endif
