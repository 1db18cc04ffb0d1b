/* Turns the samples that CUPTI decodes into an ordered series, with its quiet stretches merged. */
#ifndef GPUTRACE_CUPTI_DRAM_SAMPLER_SERIES_H
#define GPUTRACE_CUPTI_DRAM_SAMPLER_SERIES_H

#include "format/records.h"

#define DRAM_INTERVAL_NS UINT64_C(50000)

/* Starts zeroed. The caller sets emit and lost_count before it adds samples. */
struct dram_series {
    void (*emit)(const struct record_sample *);
    uint64_t *lost_count;
    uint64_t end_ns;            /* of the newest sample seen; 0 before the first */
    struct record_sample quiet; /* the stretch being merged, if it has a duration */
};

void dram_series_add(struct dram_series *series, const struct record_sample *sample);
void dram_series_flush(struct dram_series *series);

/* Counts everything from the newest sample until then as lost. */
void dram_series_lose_until(struct dram_series *series, uint64_t time_ns);

#endif
