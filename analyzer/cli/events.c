#include "cli/commands.h"
#include "output/event_table.h"

static char *kind_list, *name_part;
static gboolean with_stacks;

static const GOptionEntry options[] = {
    {"kind", 0, 0, G_OPTION_ARG_STRING, &kind_list,
     "Only these kinds: call, kernel, copy, memset, host_function, range, overhead, tracer",
     "KIND,..."},
    {"name", 0, 0, G_OPTION_ARG_FILENAME, &name_part, "Only events whose name holds TEXT", "TEXT"},
    {"stacks", 0, 0, G_OPTION_ARG_NONE, &with_stacks, "Add each call's whole stack"},
    {0},
};

static bool check_kinds(char **kinds, GError **error) {
    for (char **kind = kinds; kind && *kind; kind++) {
        if (!g_strv_contains(event_kinds, *kind)) {
            g_autofree char *known = g_strjoinv(", ", (char **)event_kinds);
            return error_set(error, ERROR_USAGE, "--kind takes %s; not \"%s\"", known, *kind);
        }
    }
    return true;
}

static enum exit_status run(const struct invocation *invocation, GError **error) {
    g_auto(GStrv) kinds = kind_list ? g_strsplit(kind_list, ",", -1) : NULL;
    struct invocation uncut = *invocation;
    uncut.read.window.whole_events = true;
    struct model *model =
        check_kinds(kinds, error) ? invocation_read(&uncut, uncut.arguments[0], error) : NULL;
    if (!model)
        return EXIT_ERROR;
    struct symbols *symbols = symbols_new(model, invocation->binaries_dirs);
    struct graph *graph = graph_new(model);
    struct table_sink sink = invocation_begin_output(invocation);
    event_table(&sink, &(struct event_query){model, symbols, graph, (const char *const *)kinds,
                                             name_part, with_stacks});
    invocation_end_with_health(&sink, model, symbols);
    graph_free(graph);
    symbols_free(symbols);
    model_free(model);
    return EXIT_DONE;
}

const struct command events_command = {
    .name = "events",
    .arguments = "TRACE",
    .summary = "List every call and GPU operation, with its source line and what it waited for",
    .min_arguments = 1,
    .max_arguments = 1,
    .shared_options = TAKES_JSON | TAKES_CSV | TAKES_WINDOW | TAKES_BINARIES,
    .options = options,
    .run = run,
};
