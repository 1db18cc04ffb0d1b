/* The rows of the report's two tables of sections. One with nothing to say prints nothing. */
#ifndef GPUTRACE_OUTPUT_REPORT_SECTIONS_H
#define GPUTRACE_OUTPUT_REPORT_SECTIONS_H

#include "output/report.h"

typedef void report_section(struct table_sink *sink, const struct report *report);

report_section verdict_print;
report_section findings_print, findings_json;
report_section time_parts_print, time_parts_json;
report_section startup_print, startup_json;
report_section first_launches_print, first_launches_json;
report_section timers_print, timers_json;
report_section lanes_print, concurrency_print;

#endif
