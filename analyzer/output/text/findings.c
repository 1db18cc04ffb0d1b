/* Findings: what to fix first, then what is only worth knowing. */
#include "base/units.h"
#include "output/report.h"
#include "output/text/finding_text.h"
#include "output/text/text.h"
#include "output/text/wording.h"

enum {
    /* These leave room for the evidence. */
    FULL_PROBLEM_MAX_COUNT = 4,
    PROBLEM_MAX_COUNT = 8,
    SMALL_MAX_COUNT = 3,
    PLACE_MAX_COLUMNS = 120,
};

#define ROUTINE_START_SHARE 0.05
#define LONG_START_NS 1000000000 /* starting CUDA is then not what every run pays */

static void print_place(const struct page *page, const struct result_finding *finding) {
    g_autofree char *place = wording_place(finding);
    if (!place)
        return;
    size_t count_columns = finding->count > 1 ? strlen(units_times(finding->count).text) + 2 : 0;
    size_t columns = MIN(page->columns, PLACE_MAX_COLUMNS) - FINDING_INDENT;
    g_autofree char *fitted = text_fit(place, columns - MIN(count_columns, columns / 4));
    size_t column = page_print(page, STYLE_CYAN, "%*s%s", FINDING_INDENT, "", fitted);
    if (finding->count > 1)
        page_end_right(page, column, STYLE_PLAIN, units_times(finding->count).text);
    else
        page_newline(page);
}

static void print_in_full(const struct page *page, const struct result *result,
                          const struct result_finding *finding, const char *bullet) {
    g_autofree char *headline = wording_headline(result, finding), *via = wording_via(finding);
    g_autofree char *hidden = wording_hidden(result, finding);
    finding_text_headline(page, finding->severity, finding->id, bullet, headline);
    print_place(page, finding);
    if (via)
        page_paragraph(page, FINDING_INDENT, STYLE_CYAN, "%s", via);
    finding_text_detail(page, finding->detail);
    finding_text_detail(page, hidden);
    finding_text_fix(page, finding->severity, finding->fix);
}

static void print_briefly(const struct page *page, const struct result *result,
                          const struct result_finding *finding, const char *bullet) {
    g_autofree char *headline = wording_headline(result, finding), *via = wording_via(finding);
    g_autoptr(GString) line = g_string_new(headline);
    if (finding->site)
        g_string_append_printf(line, ", at %s", finding->site->label);
    if (finding->site && via && finding->saving_ns > 0)
        g_string_append_printf(line, " via %s", finding->via->label);
    finding_text_headline(page, finding->severity, finding->id, bullet, line->str);
}

static void print_verdict(const struct page *page, const struct result *result) {
    g_autofree char *verdict = wording_verdict(result), *evidence = wording_evidence(result);
    if (!verdict)
        return;
    page_newline(page);
    page_paragraph(page, 0, wording_verdict_is_good(result) ? STYLE_GREEN : STYLE_PLAIN, "%s",
                   verdict);
    if (evidence)
        page_paragraph(page, 0, STYLE_DIM, "%s", evidence);
}

void problems_lay_out(struct layout *layout, const struct result *result) {
    size_t count = 0;
    ARRAY_EACH(const struct result_finding, finding, result->findings) {
        if (finding->severity == SEVERITY_INFO)
            continue;
        g_autofree char *number = g_strdup_printf("%zu.", ++count);
        enum rank rank = count == 1                   ? RANK_ALWAYS
                         : count <= PROBLEM_MAX_COUNT ? RANK_HEADLINE
                                                      : RANK_ON_REQUEST;
        const struct page *page = layout_add_finding(layout, rank, NULL)->page;
        page_newline(page);
        print_briefly(page, result, finding, number);
        if (count > 1)
            rank = MAX(rank, count <= FULL_PROBLEM_MAX_COUNT && (count == 2 || !finding->is_hidden)
                                 ? RANK_PROBLEM
                                 : RANK_EVIDENCE);
        page = layout_add_longer(layout, rank)->page;
        page_newline(page);
        print_in_full(page, result, finding, number);
    }
    const struct page *page = layout_add(layout, RANK_ALWAYS, NULL)->page;
    print_verdict(page, result);
    g_autofree char *together = wording_together(result);
    if (together)
        page_heading(page, "%s", together);
}

enum note_kind {
    NOTE_WORTH_KNOWING,
    NOTE_SMALL,
    NOTE_PAID_ONCE,
    NOTE_KIND_COUNT
};

static bool is_outside_loop(const struct result *result, const struct result_finding *note) {
    if (!result->steps.is_main || note->type->severity == SEVERITY_INFO)
        return false;
    return note->saving_ns > 0 ? wording_is_one_off(note->saving_ns, note->steady_saving_ns)
                               : note->is_set_up;
}

static bool is_the_check(const struct result *result, const struct result_finding *note) {
    return result->verdict == VERDICT_AWAITS_CHECK &&
           note == RESULT_AT(result->findings, result_finding, 0);
}

static enum note_kind kind_of(const struct result *result, const struct result_finding *note) {
    static const char *const start_up[] = {"slow-start", "context-init", "lazy-load", "jit", NULL};
    if (is_the_check(result, note))
        return NOTE_WORTH_KNOWING;
    return g_strv_contains(start_up, note->id) || is_outside_loop(result, note) ? NOTE_PAID_ONCE
           : note->is_small                                                     ? NOTE_SMALL
                            : NOTE_WORTH_KNOWING;
}

static enum rank rank_in_full(const struct result *result, const struct result_finding *note) {
    if (is_the_check(result, note))
        return RANK_PROBLEM;
    if (kind_of(result, note) == NOTE_WORTH_KNOWING)
        return result->steps.is_main && result->verdict <= VERDICT_MINOR_SAVING ? RANK_FILLER
                                                                                : RANK_NOTE;
    if (result->verdict == VERDICT_MINOR_SAVING && note->saving_ns == result->minor_saving_ns)
        return RANK_PROBLEM;
    if (kind_of(result, note) == NOTE_SMALL)
        return RANK_ON_REQUEST;
    if (result->verdict == VERDICT_SLOW_START && g_str_equal(note->id, "slow-start"))
        return RANK_NOTE;
    if (note->cost_ns >= LONG_START_NS && g_str_equal(note->id, "context-init"))
        return RANK_NOTE;
    return result->steps.is_main ? RANK_ON_REQUEST : RANK_FILLER;
}

/* Every run has a limit and starts CUDA: no news beside a problem or seconds of imports. */
static bool is_routine(const struct result *result, const struct result_finding *note) {
    static const char *const limits[] = {"kernel-bound", "host-bound", "gpu-full", "queue-full",
                                         NULL};
    if (!result->steps.is_main || !result->steps.script)
        return false;
    if (kind_of(result, note) == NOTE_PAID_ONCE)
        return !note->is_worth_having && note->cost_ns < LONG_START_NS &&
               units_share(note->cost_ns, result->steps.before_ns) < ROUTINE_START_SHARE;
    /* Host code that dwarfs what the fixes save is the larger news. */
    if (g_str_equal(note->id, "host-bound") && note->cost_ns / 3 > result->combined_saving_ns)
        return false;
    return result->verdict == VERDICT_PROBLEMS && g_strv_contains(limits, note->id);
}

void notes_lay_out(struct layout *layout, const struct result *result) {
    static const char *const headings[] = {"Worth knowing", "Smaller matters", "Paid once"};
    for (enum note_kind kind = 0; kind < NOTE_KIND_COUNT; kind++) {
        g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
        size_t count = 0;
        ARRAY_EACH(const struct result_finding, note, result->findings) {
            if (note->severity != SEVERITY_INFO || kind_of(result, note) != kind)
                continue;
            /* A second of one kind would repeat its advice, but start-up has several stages. */
            bool is_wanted = kind == NOTE_SMALL ? ++count <= SMALL_MAX_COUNT
                                                : g_hash_table_add(seen, (char *)note->id) ||
                                                      g_str_equal(note->id, "slow-start");
            enum rank rank = is_wanted && !is_routine(result, note) ? RANK_ANSWER : RANK_ON_REQUEST;
            print_briefly(layout_add_finding(layout, rank, headings[kind])->page, result, note,
                          " -");
            print_in_full(layout_add_longer(layout, MAX(rank, rank_in_full(result, note)))->page,
                          result, note, " -");
        }
    }
}
