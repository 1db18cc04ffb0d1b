/* Replays the findings' fixes, alone and together, and settles what each is worth. */
#ifndef GPUTRACE_FINDINGS_PRICING_H
#define GPUTRACE_FINDINGS_PRICING_H

#include "findings/diagnosis.h"

/* Sets savings and severities, and drops the findings whose fix would change nothing. */
void pricing_run(struct diagnosis *diagnosis, diagnosis_progress progress, void *progress_data);

#endif
