/* Puts work that may not have finished into words, for a fault or a hang. */
#ifndef GPUTRACE_FINDINGS_SUSPECTS_H
#define GPUTRACE_FINDINGS_SUSPECTS_H

#include "findings/inquiry.h"

/* Appends "solve at app.cu:12 (3 times), scale at ...". Returns how many different ones there are.
 */
guint append_suspects(GString *text, struct inquiry *inquiry, const GArray *calls);

#endif
