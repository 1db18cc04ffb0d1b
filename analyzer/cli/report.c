#include "output/report.h"
#include "cli/commands.h"
#include "cli/many.h"

static enum exit_status run(const struct invocation *invocation, GError **error) {
    if (many_are_given(invocation))
        return many_report(invocation, error);
    struct model *model = invocation_read(invocation, invocation->arguments[0], error);
    if (!model)
        return EXIT_ERROR;
    struct symbols *symbols = symbols_new(model, invocation->binaries_dirs);
    struct report *report = report_new(model, symbols);
    struct table_sink sink = invocation_begin_output(invocation);
    (sink.json ? report_json : report_print)(&sink, report);
    invocation_end_output(&sink);
    report_free(report);
    symbols_free(symbols);
    model_free(model);
    return EXIT_DONE;
}

const struct command report_command = {
    .name = "report",
    .arguments = "TRACE...",
    .summary = "Say why the run was slow, where, and what a fix would save",
    .min_arguments = 1,
    .max_arguments = SIZE_MAX,
    .shared_options = TAKES_JSON | TAKES_WINDOW | TAKES_BINARIES,
    .run = run,
};
