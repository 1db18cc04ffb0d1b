#include "model/summary.h"

struct summary *summary_new(const char *path) {
    struct summary *summary = g_new0(struct summary, 1);
    summary->strings = g_string_chunk_new(1024);
    summary->path = g_string_chunk_insert(summary->strings, path);
    summary->rank = -1;
    summary->findings = g_array_new(false, false, sizeof(struct summary_finding));
    summary->kernels = g_array_new(false, false, sizeof(struct summary_kernel));
    summary->notes = g_ptr_array_new();
    return summary;
}

void summary_free(struct summary *summary) {
    if (!summary)
        return;
    g_array_unref(summary->findings);
    g_array_unref(summary->kernels);
    g_ptr_array_unref(summary->notes);
    g_string_chunk_free(summary->strings);
    g_free(summary);
}
