#include "cupti/dram_sampler_series.h"

#include <stdbool.h>

#define QUIET_BYTES 16384 /* in one interval: a third of a GB/s */

/* Where samples are paced by the GPU's clock, an idle GPU stretches them several times over. */
#define LONGEST_SAMPLE_NS (20 * DRAM_INTERVAL_NS)

void dram_series_flush(struct dram_series *series) {
    if (series->quiet.duration_ns)
        series->emit(&series->quiet);
    series->quiet = (struct record_sample){0};
}

void dram_series_lose_until(struct dram_series *series, uint64_t time_ns) {
    if (time_ns <= series->end_ns)
        return;
    uint64_t gap_ns = series->end_ns ? time_ns - series->end_ns : 0;
    uint64_t lost = (gap_ns + DRAM_INTERVAL_NS / 2) / DRAM_INTERVAL_NS;
    if (lost)
        dram_series_flush(series);
    *series->lost_count += lost;
    series->end_ns = time_ns;
}

static void merge_quiet(struct record_sample *quiet, const struct record_sample *sample) {
    if (!quiet->duration_ns) {
        *quiet = *sample;
        return;
    }
    quiet->duration_ns = sample->start_ns + sample->duration_ns - quiet->start_ns;
    quiet->read_bytes += sample->read_bytes;
    quiet->written_bytes += sample->written_bytes;
}

void dram_series_add(struct dram_series *series, const struct record_sample *sample) {
    /* CUPTI returns empty samples after a stop, and stale ones after it fell behind. */
    uint64_t end_ns = sample->start_ns + sample->duration_ns;
    if (!sample->duration_ns || end_ns <= series->end_ns)
        return;

    /* The first sample, and the first after a loss, reach back over time that was not counted. */
    bool reaches_back = !series->end_ns || sample->duration_ns > LONGEST_SAMPLE_NS;
    dram_series_lose_until(series, reaches_back ? end_ns : sample->start_ns);
    if (reaches_back)
        return;

    series->end_ns = end_ns;
    if (sample->read_bytes + sample->written_bytes < QUIET_BYTES) {
        merge_quiet(&series->quiet, sample);
    } else {
        dram_series_flush(series);
        series->emit(sample);
    }
}
