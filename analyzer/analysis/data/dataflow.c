#include "analysis/data/dataflow.h"

struct dataflow {
    const struct model *model;
    struct footprints *footprints;
    struct dependencies *dependencies;
    bool spans_streams;
};

struct dataflow *dataflow_new(const struct model *model) {
    struct dataflow *dataflow = g_new(struct dataflow, 1);
    *dataflow = (struct dataflow){model};
    for (uint32_t op = 1; op < model->ops.count && !dataflow->spans_streams; op++)
        dataflow->spans_streams = model->ops.stream[op] != model->ops.stream[0];
    return dataflow;
}

void dataflow_free(struct dataflow *dataflow) {
    g_clear_pointer(&dataflow->dependencies, dependencies_free);
    g_clear_pointer(&dataflow->footprints, footprints_free);
    g_free(dataflow);
}

const struct footprints *dataflow_footprints(struct dataflow *dataflow) {
    if (!dataflow->footprints && dataflow->model->features & MODEL_HAS_ACCESSES)
        dataflow->footprints = footprints_new(dataflow->model);
    return dataflow->footprints;
}

const struct dependencies *dataflow_dependencies(struct dataflow *dataflow) {
    if (!dataflow->dependencies && dataflow_footprints(dataflow))
        dataflow->dependencies = dependencies_new(dataflow->footprints, NULL);
    return dataflow->dependencies;
}

bool dataflow_knows(struct dataflow *dataflow, uint32_t call) {
    uint32_t op = dataflow->model->calls.first_op[call];
    return op != MODEL_NONE && dataflow->model->ops.accesses[op] && dataflow_footprints(dataflow) &&
           !(footprint_of(dataflow->footprints, op)->flags & FOOTPRINT_IS_BLANK);
}

bool dataflow_spans_streams(const struct dataflow *dataflow) {
    return dataflow->spans_streams;
}
