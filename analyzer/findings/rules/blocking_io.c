#include "findings/shared/host/causes.h"

enum {
    SAVES = 1,
    LOGS = 2,
    READS = 4,
    FORMATS = 8,
    TRAINER_SAVES = 16,
};

static const struct advice advice[] = {
    {ANY_CODE, TRAINER_SAVES,
     "Raise save_steps in TrainingArguments, or write less with save_only_model=True. The saving "
     "is that of not saving at all."},
    {ANY_CODE, SAVES,
     "Save less often, or copy the data to the host and let another thread write that copy. The "
     "saving is that of not saving at all."},
    {ANY_CODE, LOGS, "Report less often, or queue the reports for another thread to send."},
    {ANY_CODE, READS, "Read it once before the loop, or let another thread read or wait ahead."},
    {ANY_CODE, FORMATS,
     "Most of it is computing rather than waiting, so a binary format would help. Or write less "
     "often, or from another thread."},
    {ANY_CODE, ALWAYS, "Write less often, or hand the data to another thread to write."},
};

static void describe(struct finding *finding, const struct facts *facts,
                     const struct host_cause *cause) {
    bool saves = cause->purpose == PURPOSE_SAVE, logs = cause->purpose == PURPOSE_LOG;
    bool reads = cause->purpose == PURPOSE_WEIGHTS || cause->reading_ns > cause->writing_ns;
    if (saves)
        add_headline(finding, "saving %s stops the loop", cause->name);
    else if (logs)
        add_headline(finding, "%s stops the loop", cause->name);
    else
        add_headline(finding, "%s in %s stops the loop", reads ? "waiting to read" : "writing",
                     cause->name);
    add_host_time(finding, cause);
    add_advice(finding, facts, advice,
               saves * SAVES |
                   passes_script(facts, cause->stack, "transformers/trainer.py:_save") *
                       TRAINER_SAVES |
                   logs * LOGS | reads * READS |
                   !cause_is_mostly(cause, cause->blocked_ns + cause->disk_ns) * FORMATS);
}

static void find(const struct facts *facts, struct findings *found) {
    report_host_causes(facts, found, HOST_IO, 2, describe);
}

const struct finding_type blocking_io_finding = {
    .id = "blocking-io",
    .title = "Checkpoints, logs or other I/O stop the loop",
    .severity = SEVERITY_WARNING,
    .confidence = MEASURED,
    .meaning = "The GPU ran out of work while the loop saved, logged, wrote or read, or waited for "
               "another process. A checkpoint's copies from the GPU count as part of it.",
    .remedy = "Do it less often, or in another thread.",
    .needs = MODEL_HAS_HOST_SAMPLES,
    .find = find,
};
