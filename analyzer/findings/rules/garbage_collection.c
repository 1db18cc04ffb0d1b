#include "findings/shared/host/causes.h"

enum {
    IS_CALLED = 1,
    IS_AUTOMATIC = 2,
};

static const struct advice advice[] = {
    {ANY_CODE, IS_CALLED,
     "Take gc.collect() out of the loop. Tensors are freed as soon as nothing refers to them."},
    {ANY_CODE, IS_AUTOMATIC,
     "Call gc.freeze() before the loop, and raise gc.set_threshold() or keep fewer small objects "
     "alive. gc.disable() is safe only if the loop makes no reference cycles."},
    {ANY_CODE, ALWAYS,
     "If that line calls gc.collect(), take it out of the loop. Otherwise call gc.freeze() before "
     "the loop, and raise gc.set_threshold() or keep fewer small objects alive."},
};

static void describe(struct finding *finding, const struct facts *facts,
                     const struct host_cause *cause) {
    const struct site *innermost = finding->via ?: finding->site;
    const char *text = innermost ? innermost->source_text : NULL;
    bool is_called = text && strstr(text, "collect(");
    add_headline(finding, "Python's garbage collector stops the loop");
    if (text && !is_called)
        add_detail(finding, "It starts by itself when many objects have been made, most often at "
                            "this line, and then visits all the older ones.");
    add_host_time(finding, cause);
    add_advice(finding, facts, advice, is_called ? IS_CALLED : text ? IS_AUTOMATIC : ALWAYS);
}

static void find(const struct facts *facts, struct findings *found) {
    report_host_causes(facts, found, HOST_GC, 2, describe);
}

const struct finding_type garbage_collection_finding = {
    .id = "garbage-collection",
    .title = "Python's garbage collector stops the loop",
    .severity = SEVERITY_WARNING,
    .confidence = MEASURED,
    .meaning =
        "The GPU ran out of work while Python's collector ran, in the launching thread or in "
        "one that held the GIL. The line is where it most often began.",
    .remedy = "Do not call gc.collect() in the loop. For the automatic collector, call gc.freeze() "
              "after set-up, raise its thresholds, or keep fewer small objects alive.",
    .needs = MODEL_HAS_HOST_SAMPLES,
    .find = find,
};
