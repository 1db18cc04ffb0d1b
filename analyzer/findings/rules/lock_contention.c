#include "findings/shared/host/causes.h"

enum {
    FOR_GIL = 1
};

static const struct advice advice[] = {
    {ANY_CODE, FOR_GIL,
     "Move that work to another process, do it less often, or hand it to a library that releases "
     "the GIL, as NumPy does."},
    {ANY_CODE, ALWAYS,
     "Hold the lock only to copy or swap the shared data, and do the work outside it."},
};

static void describe(struct finding *finding, const struct facts *facts,
                     const struct host_cause *cause) {
    add_headline(finding, "the launching thread waits for %s", cause->name);
    add_detail(finding, !cause->site ? "A thread that runs none of your code held it."
                        : cause->is_inferred
                            ? "The lock names no holder, but this line ran during the waits."
                            : "This line ran while holding it.");
    add_host_time(finding, cause);
    finding->is_hard_to_get = !cause->site;
    add_advice(finding, facts, advice, g_str_equal(cause->name, CAUSE_GIL) * FOR_GIL);
}

static void find(const struct facts *facts, struct findings *found) {
    report_host_causes(facts, found, HOST_LOCK, 2, describe);
}

const struct finding_type lock_contention_finding = {
    .id = "lock-contention",
    .title = "The launching thread waits for a lock",
    .severity = SEVERITY_WARNING,
    .confidence = MEASURED,
    .meaning = "The GPU ran out of work while a thread that launches it waited for Python's GIL, a "
               "mutex or a Python lock. The line is the one that the holder ran.",
    .remedy = "Do the holder's work outside the lock. For the GIL, move it to another process.",
    .needs = MODEL_HAS_HOST_SAMPLES,
    .find = find,
};
