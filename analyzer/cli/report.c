#include "cli/commands.h"
#include "model/units.h"

static enum exit_status run(const struct invocation *invocation, GError **error) {
    struct model *model = invocation_read(invocation, invocation->arguments[0], error);
    if (!model)
        return EXIT_ERROR;
    page_paragraph(&invocation->page, 0, STYLE_PLAIN, "%s: %s calls and %s GPU operations in %s.",
                   model->path, units_count(model->calls.count).text,
                   units_count(model->ops.count).text,
                   units_duration(model->end_ns - model->start_ns).text);
    model_free(model);
    return EXIT_DONE;
}

const struct command report_command = {
    .name = "report",
    .arguments = "TRACE...",
    .summary = "Say why the run was slow, where, and what a fix would save",
    .min_arguments = 1,
    .max_arguments = 1,
    .shared_options = TAKES_JSON | TAKES_WINDOW | TAKES_BINARIES,
    .run = run,
};
