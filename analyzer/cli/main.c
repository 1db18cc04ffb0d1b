/* Picks the command, parses its options, and turns its outcome into a message and a status. */
#include <errno.h>
#include <locale.h>

#include "base/machine.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/endings.h"
#include "cli/many.h"
#include "cli/progress.h"
#include "result/windows/windows.h"

static const struct command *const commands[] = {
#define X(name) &name##_command,
    COMMAND_TABLE(X)
#undef X
};

static struct {
    gboolean json, csv, version;
    char *from, *to, *max_events, *memory, *pid;
    char **binaries_dirs, **arguments;
} given;

static const struct {
    unsigned needs; /* enum command_option; 0 for every command */
    GOptionEntry entry;
} shared_options[] = {
    {TAKES_JSON, {"json", 0, 0, G_OPTION_ARG_NONE, &given.json, "Print one JSON object"}},
    {TAKES_CSV, {"csv", 0, 0, G_OPTION_ARG_NONE, &given.csv, "Print CSV"}},
    {TAKES_WINDOW,
     {"from", 0, 0, G_OPTION_ARG_STRING, &given.from,
      "Start this long into the run: 1.5s, 200ms, 40us", "TIME"}},
    {TAKES_WINDOW,
     {"to", 0, 0, G_OPTION_ARG_STRING, &given.to, "Stop this long into the run", "TIME"}},
    {TAKES_WINDOW,
     {"max-events", 0, 0, G_OPTION_ARG_STRING, &given.max_events,
      "Hold at most N events in memory (default 60M)", "N"}},
    {TAKES_MEMORY,
     {"memory", 0, 0, G_OPTION_ARG_STRING, &given.memory,
      "Stay within SIZE, in windows if need be: 2G (default: half of what there is)", "SIZE"}},
    {TAKES_WINDOW,
     {"pid", 0, 0, G_OPTION_ARG_STRING, &given.pid,
      "Read only this process; or all of an export's, if the command takes several traces",
      "PID|all"}},
    {TAKES_BINARIES,
     {"binaries", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.binaries_dirs,
      "Look in DIR for executables and debug files, by build id", "DIR"}},
    {0, {"version", 0, 0, G_OPTION_ARG_NONE, &given.version, "Print the version"}},
    {0, {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.arguments}},
};

static bool is_spelling_of(const char *word, const GOptionEntry *entry) {
    size_t length = strcspn(word, "=");
    if (g_str_has_prefix(word, "--"))
        return length == 2 + strlen(entry->long_name) &&
               g_str_has_prefix(word + 2, entry->long_name);
    return word[0] == '-' && word[1] && word[1] == entry->short_name && !word[2];
}

/* The option, of any command, that the word names, if it takes a value. */
static const GOptionEntry *option_with_value(const char *word) {
    for (size_t i = 0; i < G_N_ELEMENTS(shared_options); i++)
        if (shared_options[i].entry.arg_description &&
            is_spelling_of(word, &shared_options[i].entry))
            return &shared_options[i].entry;
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        for (const GOptionEntry *entry = commands[i]->options; entry && entry->long_name; entry++)
            if (entry->arg_description && is_spelling_of(word, entry))
                return entry;
    return NULL;
}

/* The word after this one and any value of its own. */
static char **next_word(char **word) {
    return word + 1 + (option_with_value(*word) && !strchr(*word, '=') && word[1]);
}

static const struct command *command_named(const char *word) {
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_str_equal(word, commands[i]->name))
            return commands[i];
    return NULL;
}

/* Removes the command's name from words; NULL if none. Past a trace, a file of that name wins. */
static const struct command *take_command(char **words) {
    bool is_past_trace = false;
    for (char **word = words + 1; *word && !g_str_equal(*word, "--"); word = next_word(word)) {
        const struct command *command = command_named(*word);
        if (command && !(is_past_trace && g_file_test(*word, G_FILE_TEST_EXISTS))) {
            g_free(*word);
            memmove(word, word + 1, g_strv_length(word + 1) * sizeof *word + sizeof *word);
            return command;
        }
        is_past_trace |= **word != '-';
    }
    return NULL;
}

/* Lists add up. Any other option keeps its last value, so that an alias can be overridden. */
static void warn_of_repeats(char **words) {
    g_autoptr(GHashTable) values = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **word = words + 1; *word && !g_str_equal(*word, "--"); word = next_word(word)) {
        const GOptionEntry *entry = option_with_value(*word);
        char *value = strchr(*word, '=') ? strchr(*word, '=') + 1 : word[1];
        if (!entry || !value || entry->arg == G_OPTION_ARG_STRING_ARRAY ||
            entry->arg == G_OPTION_ARG_FILENAME_ARRAY)
            continue;
        const char *earlier = g_hash_table_lookup(values, entry->long_name);
        if (earlier && !g_str_equal(earlier, value))
            cli_warn("warning: --%s takes one value, so %s replaces %s", entry->long_name, value,
                     earlier);
        g_hash_table_insert(values, (char *)entry->long_name, value);
    }
}

static char *overview(void) {
    GString *text = g_string_new("Reads a trace recorded with: LD_PRELOAD=libtrace.so ./app\n\n"
                                 "Commands (each has its own --help):");
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        g_string_append_printf(text, "\n  %-10s%s%s", commands[i]->name, commands[i]->summary,
                               i ? "" : " (the default)");
    return g_string_free(text, FALSE);
}

static bool parse_words(const struct command *command, bool named, char ***words, GError **error) {
    g_autofree char *program =
        g_strconcat("gputrace-analyze ", named ? command->name : "[COMMAND]", NULL);
    g_set_prgname(program);
    g_autoptr(GOptionContext) context = g_option_context_new(command->arguments);
    g_autofree char *summary = named ? g_strdup(command->summary) : overview();
    g_option_context_set_summary(context, summary);
    g_autofree char *more = command->more_help ? command->more_help() : g_strdup("");
    g_autofree char *description = g_strconcat(
        more, "Exit status: 0 done, 1 a check failed, 2 bad usage or unreadable input.", NULL);
    g_option_context_set_description(context, description);
    if (command->options)
        g_option_context_add_main_entries(context, command->options, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(shared_options); i++)
        if (!(shared_options[i].needs & ~command->shared_options))
            g_option_context_add_main_entries(context,
                                              (GOptionEntry[]){shared_options[i].entry, {0}}, NULL);
    g_autoptr(GError) cause = NULL;
    return g_option_context_parse_strv(context, words, &cause) ||
           error_set(error, ERROR_USAGE, "%s", cause->message);
}

static bool parse_time(const char *option, const char *text, int64_t *time_ns, GError **error) {
    return !text || units_parse_duration(text, time_ns) ||
           error_set(error, ERROR_USAGE, "%s takes a time such as 1.5s, 200ms or 40us, not \"%s\"",
                     option, text);
}

static bool parse_read_options(struct read_options *read, GError **error) {
    int64_t max_events = READ_DEFAULT_MAX_EVENTS;
    if (!cli_parse_count("--max-events", given.max_events, 1, INT32_MAX, &max_events, error))
        return false;
    *read = (struct read_options){MODEL_WHOLE_RUN, max_events, progress_show, "Reading"};
    if (!parse_time("--from", given.from, &read->window.from_ns, error) ||
        !parse_time("--to", given.to, &read->window.to_ns, error))
        return false;
    if (read->window.from_ns >= read->window.to_ns)
        return error_set(error, ERROR_USAGE, "--to must be later than --from");
    return true;
}

static bool parse_pid(const struct command *command, struct invocation *invocation,
                      GError **error) {
    if (!given.pid)
        return true;
    if (g_str_equal(given.pid, "all")) {
        invocation->processes = ALL_PROCESSES;
        return command->shared_options & TAKES_ALL_PROCESSES ||
               error_set(error, ERROR_USAGE, "%s reads one process, so give --pid a number",
                         command->name);
    }
    char *end = NULL;
    int64_t pid = g_ascii_strtoll(given.pid, &end, 0);
    invocation->read.pid = (uint32_t)pid;
    return (end != given.pid && !*end && pid >= 0 && pid <= INT32_MAX) ||
           error_set(error, ERROR_USAGE, "--pid takes a process's id or all, not \"%s\"",
                     given.pid);
}

/* On its own, --max-events is a limit that refuses a trace, as scripts may expect. */
static bool parse_memory(struct invocation *invocation, GError **error) {
    uint64_t bytes = 0;
    if (given.memory && !units_parse_bytes(given.memory, &bytes))
        return error_set(error, ERROR_USAGE, "--memory takes a size such as 2G or 500M, not \"%s\"",
                         given.memory);
    if (given.memory && bytes < WINDOWS_MIN_MEMORY_BYTES)
        return error_set(error, ERROR_USAGE, "--memory must be at least %s",
                         units_bytes(WINDOWS_MIN_MEMORY_BYTES).text);
    uint64_t events = windows_events_within(bytes ?: machine_memory_bytes() / 2);
    if (given.memory)
        invocation->read.max_events =
            MIN(events, given.max_events ? invocation->read.max_events : INT32_MAX);
    if (given.memory || !given.max_events)
        invocation->max_whole_events = MIN(events, invocation->read.max_events);
    return true;
}

static bool fill_invocation(const struct command *command, struct invocation *invocation,
                            GError **error) {
    static char *no_arguments[] = {NULL};
    invocation->arguments = given.arguments ? given.arguments : no_arguments;
    invocation->argument_count = g_strv_length(invocation->arguments);
    invocation->format = given.json ? FORMAT_JSON : given.csv ? FORMAT_CSV : FORMAT_TEXT;
    invocation->binaries_dirs = (const char *const *)given.binaries_dirs;
    invocation->has_from = given.from != NULL;
    invocation->page = page_for(stdout);
    if (!invocation->argument_count && command->min_arguments)
        return error_set(error, ERROR_USAGE,
                         "name a trace. To record trace.zst, run: LD_PRELOAD=libtrace.so ./app");
    if (invocation->argument_count < command->min_arguments ||
        invocation->argument_count > command->max_arguments)
        return error_set(error, ERROR_USAGE, "expected %s, but got %zu argument%s",
                         command->arguments, invocation->argument_count,
                         units_plural(invocation->argument_count));
    if (given.json && given.csv)
        return error_set(error, ERROR_USAGE, "choose one of --json and --csv");
    for (char **dir = given.binaries_dirs; dir && *dir; dir++)
        if (!g_file_test(*dir, G_FILE_TEST_IS_DIR))
            return error_set(error, ERROR_USAGE, "--binaries: %s is not a directory", *dir);
    return parse_read_options(&invocation->read, error) && parse_pid(command, invocation, error) &&
           parse_memory(invocation, error);
}

/* Without a command's name the first word is a trace, but a bare word is more likely a slip. */
static bool check_first_word(GError **error) {
    const char *word = given.arguments ? given.arguments[0] : NULL;
    return !word || strpbrk(word, "./") || g_file_test(word, G_FILE_TEST_EXISTS) ||
           error_set(error, ERROR_USAGE, "\"%s\" is no command, and no file or directory", word);
}

static enum exit_status run(char **argv, const struct command **named, GError **error) {
    g_auto(GStrv) words = g_strdupv(argv);
    *named = take_command(words);
    const struct command *command = *named ? *named : &report_command;
    if (!parse_words(command, *named != NULL, &words, error))
        return EXIT_ERROR;
    if (given.version) {
        puts("gputrace-analyze " GPUTRACE_VERSION);
        return EXIT_DONE;
    }
    warn_of_repeats(argv);
    struct invocation invocation = {0};
    if (!fill_invocation(command, &invocation, error) || (!*named && !check_first_word(error)))
        return EXIT_ERROR;
    bool takes_single_traces = command->min_arguments == command->max_arguments;
    for (char **path = invocation.arguments; takes_single_traces && *path; path++)
        if (!many_narrow_to_one(path, invocation.read.pid, error))
            return EXIT_ERROR;
    return command->run(&invocation, error);
}

int main(G_GNUC_UNUSED int argc, char **argv) {
    /* Output is UTF-8 whatever the user's locale, and tables need its character widths. */
    setlocale(LC_CTYPE, "C.UTF-8");
    endings_prepare();
    machine_reuse_memory();
    g_autoptr(GError) error = NULL;
    const struct command *named = NULL;
    enum exit_status status = run(argv, &named, &error);
    if (!error && (fflush(stdout) != 0 || ferror(stdout)))
        error_set(&error, ERROR_UNWRITABLE, "cannot write the output: %s", g_strerror(errno));
    if (!error)
        return (int)status;
    if (g_error_matches(error, ANALYZER_ERROR, ERROR_NO_MEMORY) ||
        g_str_has_suffix(error->message, "out of memory")) /* SQLite's words */
        endings_out_of_memory();
    cli_warn("%s", error->message);
    if (g_error_matches(error, ANALYZER_ERROR, ERROR_USAGE))
        fprintf(stderr, "Try: gputrace-analyze %s%s--help\n", named ? named->name : "",
                named ? " " : "");
    return EXIT_ERROR;
}
