/* The report for a person: the verdict first, then as much of the evidence as fits. */
#include "output/report.h"

#include "base/units.h"
#include "output/breakdown/breakdown_view.h"

enum {
    MAX_LINES = 60,
    FOOTER_LINES = 3,     /* a blank one, and two on a narrow terminal */
    SUMMARY_MAX_ROWS = 5, /* `stats` has the rest */
    MAJOR_KERNEL_DIVISOR = 5,
};

struct report {
    struct layout *layout;
    const struct result *result;
};

/* A section has one rank in a report about a step, and another in one about the run. */
static struct table_sink *section(const struct report *report, enum rank of_step,
                                  enum rank of_run) {
    return layout_add(report->layout, report->result->steps.is_main ? of_step : of_run, NULL);
}

/* Streams, events and copies are a framework's affair, unless a finding says otherwise. */
static enum rank native_filler(const struct report *report) {
    return report->result->steps.script ? RANK_ON_REQUEST : RANK_FILLER;
}

/* A kernel just short of a verdict may still be the cause, as one that repeats its work is. */
static enum rank top_kernel_rank(const struct result *result) {
    const struct result_profile *top = result->memory.top_kernel;
    return top && top->figures.total_ns >= result->totals.working_ns / MAJOR_KERNEL_DIVISOR
               ? RANK_ANSWER
               : RANK_EVIDENCE;
}

static void lay_out_time(const struct report *report, bool shows_all) {
    const struct result *result = report->result;
    time_parts_print(section(report, RANK_ON_REQUEST, RANK_ANSWER)->page, result);
    host_print(section(report, RANK_ON_REQUEST, RANK_NOTE)->page, result);
    top_kernel_print(section(report, RANK_ON_REQUEST, top_kernel_rank(result))->page, result);
    startup_print(section(report, RANK_ON_REQUEST, RANK_EVIDENCE), result, shows_all);
    first_launches_print(section(report, RANK_ON_REQUEST, RANK_EVIDENCE), result, shows_all);
    timers_print(section(report, native_filler(report), RANK_NOTE), result);
}

static void lay_out_loop(const struct report *report) {
    const struct result *result = report->result;
    if (steps_are_worth_printing(result))
        steps_print(section(report, RANK_ANSWER, RANK_EVIDENCE)->page, result);
    drifts_print(section(report, RANK_PROBLEM, RANK_PROBLEM)->page, result);
    windows_print(section(report, RANK_NOTE, RANK_NOTE)->page, result);
    communication_print(section(report, RANK_ANSWER, RANK_ANSWER)->page, result);
    communication_table(section(report, RANK_EVIDENCE, RANK_EVIDENCE), result, SUMMARY_MAX_ROWS);
    enum rank ranges = result->steps.range ? RANK_EVIDENCE : RANK_ON_REQUEST;
    range_table(section(report, ranges, RANK_EVIDENCE), result, SUMMARY_MAX_ROWS);
}

static void lay_out_tables(const struct report *report) {
    const struct result *result = report->result;
    stats_table(section(report, RANK_EVIDENCE, RANK_EVIDENCE), result->stats, STATS_KERNELS,
                SUMMARY_MAX_ROWS);
    enum rank rates = products_are_notable(result) ? RANK_NOTE : RANK_ON_REQUEST;
    enum rank shapes = products_are_notable(result) ? RANK_TABLE : RANK_ON_REQUEST;
    products_print(section(report, rates, rates)->page, result);
    products_table(section(report, shapes, shapes), result, SUMMARY_MAX_ROWS);
    stats_table(section(report, RANK_ON_REQUEST, RANK_TABLE), result->stats, STATS_TRANSFERS,
                SUMMARY_MAX_ROWS);
    stats_table(section(report, RANK_ON_REQUEST, RANK_FILLER), result->stats, STATS_CALLS,
                SUMMARY_MAX_ROWS);
    health_print_gpu_caveat(section(report, RANK_ALWAYS, RANK_ALWAYS)->page, result);
    memory_counters_print(section(report, RANK_ANSWER, RANK_ANSWER), result);
    copy_rates_print(section(report, native_filler(report), RANK_EVIDENCE), result);
    enum rank memory = result->memory.refusal.count ? RANK_HEADLINE : RANK_TABLE;
    memory_print(section(report, memory, memory), result);
}

static void print_footer(const struct page *page, struct omissions omissions) {
    if (!omissions.anything)
        return;
    page_newline(page);
    if (omissions.findings)
        page_paragraph(page, 0, STYLE_DIM, "--all shows %s more finding%s, and all the evidence.",
                       units_count(omissions.findings).text, units_plural(omissions.findings));
    else
        page_paragraph(page, 0, STYLE_DIM, "--all shows all the evidence.");
}

void report_print(struct table_sink *sink, const struct result *result, const struct model *model,
                  const struct activity *activity, bool shows_all) {
    const struct report report = {layout_new(sink->page), result};
    overview_print(section(&report, RANK_ALWAYS, RANK_ALWAYS)->page, result);
    if (!result->is_empty) {
        problems_lay_out(report.layout, result);
        notes_lay_out(report.layout, result);
    }
    phases_print(section(&report, RANK_PROBLEM, RANK_PROBLEM)->page, result);
    lay_out_time(&report, shows_all);
    lay_out_loop(&report);
    if (model)
        lanes_print(section(&report, native_filler(&report), RANK_TABLE), result, model, activity);
    concurrency_print(section(&report, RANK_ON_REQUEST, RANK_TABLE)->page, result);
    lay_out_tables(&report);
    health_print(section(&report, RANK_ALWAYS, RANK_ALWAYS)->page, result);
    print_footer(sink->page,
                 layout_print(report.layout, shows_all ? SIZE_MAX : MAX_LINES - FOOTER_LINES));
}
