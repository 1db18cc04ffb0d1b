/* The findings in the report's JSON. */
#include "output/report_sections.h"
#include "output/site_json.h"

static void put_example(struct json *json, const struct report *report,
                        const struct finding *finding) {
    const struct finding_example *example = &finding->example;
    struct symbols *symbols = report->symbols;
    bool has_call = example->call != MODEL_NONE, has_op = example->op != MODEL_NONE;
    json_begin_object(json, "example");
    json_int(json, "start_ns", finding_example_ns(report->model, finding));
    json_string(json, "call", has_call ? symbols_call_name(symbols, example->call) : NULL);
    json_string(json, "operation", has_op ? symbols_op_name(symbols, example->op) : NULL);
    json_string(json, "waited_for",
                example->awaited_op == MODEL_NONE ? NULL
                                                  : symbols_op_name(symbols, example->awaited_op));
    json_end_object(json);
}

void findings_json(struct table_sink *sink, const struct report *report) {
    struct json *json = sink->json;
    json_begin_array(json, "findings");
    for (uint32_t i = 0; i < report->diagnosis->findings->len; i++) {
        const struct finding *finding = report->diagnosis->findings->pdata[i];
        json_begin_object(json, NULL);
        json_string(json, "id", finding->type->id);
        json_string(json, "severity", severity_name(finding->severity));
        json_int(json, "count", (int64_t)finding->count);
        json_int(json, "cost_ns", finding->cost_ns);
        json_int(json, "saving_ns", finding->saving_ns);
        json_int(json, "saving_with_others_ns", finding->saving_with_others_ns);
        json_string(json, "message", finding->headline);
        json_string(json, "detail", finding->detail);
        json_string(json, "fix", finding->fix);
        site_json(json, finding->site);
        put_example(json, report, finding);
        json_end_object(json);
    }
    json_end_array(json);
    json_int(json, "combined_saving_ns", report->diagnosis->combined_saving_ns);
}
