#include "findings/shared/host/causes.h"

enum {
    MIN_CALLS = 5 /* fewer is a program's set-up, or a check of its results */
};

static void describe(struct finding *finding, const struct facts *facts,
                     const struct host_cause *cause) {
    (void)facts;
    add_headline(finding, "the GPU waits for host code in %s", cause->name);
    const char *owner = cause->via && g_strcmp0(cause->via->frame.function, cause->name) == 0
                            ? cause->via->library
                            : NULL;
    if (!owner)
        add_detail(finding, "This line has most of its samples.");
    add_host_time(finding, cause);
    if (owner)
        add_fix(
            finding,
            "The code belongs to %s. Call it less often, keep its results, or see that the GPU has "
            "work queued meanwhile.",
            owner);
    else
        add_fix(finding, "Make it faster, run it less often or on the GPU, or launch the next GPU "
                         "work before it.");
    add_fix(finding, " The saving is that of its taking no time.");
    /* Any code would be better for taking no time, so a fix that leaves it alone comes first. */
    finding->is_last_resort = finding->is_any_programs = true;
}

static void find(const struct facts *facts, struct findings *found) {
    report_host_causes(facts, found, HOST_CODE, MIN_CALLS, describe);
}

const struct finding_type host_hotspot_finding = {
    .id = "host-hotspot",
    .title = "One host function holds the GPU up",
    .severity = SEVERITY_WARNING,
    .confidence = MEASURED,
    .meaning = "The GPU ran out of work while one function of the program's computed, again and "
               "again, and it was none of input, I/O, compiling or garbage collection. A "
               "framework's own work for each operator is host-bound instead.",
    .remedy = "Make the function faster, run it less often or on the GPU, or launch the next GPU "
              "work before it.",
    .needs = MODEL_HAS_HOST_SAMPLES,
    .find = find,
};
