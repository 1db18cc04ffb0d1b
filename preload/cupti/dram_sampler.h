/*
 * Samples one device's DRAM traffic with CUPTI's PM sampling, which neither replays nor serializes
 * kernels. A sampler is used by one thread at a time, and never inside a CUPTI callback.
 */
#ifndef GPUTRACE_CUPTI_DRAM_SAMPLER_H
#define GPUTRACE_CUPTI_DRAM_SAMPLER_H

#include "format/records.h"

struct dram_sampler;

/*
 * Call it once the device has a context; it takes about half a second. On failure it returns NULL
 * and leaves in problem a sentence that says what to do.
 */
struct dram_sampler *dram_sampler_start(void *(*lookup)(const char *cupti_symbol),
                                        uint32_t device_ordinal, char *problem,
                                        size_t problem_size);

/*
 * Hands over the samples taken since the last call, in order and on CUPTI's clock, and adds those
 * that were lost to *lost_count. Half a second of samples can wait.
 */
void dram_sampler_drain(struct dram_sampler *sampler, void (*emit)(const struct record_sample *),
                        uint64_t *lost_count);

/* Stops sampling and drains the rest. The driver must still be up. The sampler is then spent. */
void dram_sampler_stop(struct dram_sampler *sampler, void (*emit)(const struct record_sample *),
                       uint64_t *lost_count);

#endif
