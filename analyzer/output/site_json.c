#include "output/site_json.h"

void site_json(struct json *json, const struct site *site) {
    if (!site) {
        json_null(json, "site");
        return;
    }
    json_begin_object(json, "site");
    json_string(json, "file", site->frame.file);
    json_int(json, "line", site->frame.line ? site->frame.line : MODEL_UNKNOWN_NS);
    json_string(json, "function", site->frame.function);
    json_string(json, "label", site->label);
    json_string(json, "text", site->source_text);
    json_string(json, "library", site->library);
    json_end_object(json);
}
