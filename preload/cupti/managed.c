#include "cupti/managed.h"

#include <stdio.h>

#define COUNTER(name) CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_##name

/* CPU faults are left out: tracing them is costly. The last needs peer access between GPUs. */
static const CUpti_ActivityUnifiedMemoryCounterKind counter_kinds[] = {
    COUNTER(BYTES_TRANSFER_HTOD),
    COUNTER(BYTES_TRANSFER_DTOH),
    COUNTER(GPU_PAGE_FAULT),
    COUNTER(BYTES_TRANSFER_DTOD),
};
enum {
    COUNTER_COUNT = sizeof counter_kinds / sizeof *counter_kinds
};

static const char *reason_for(CUptiResult result) {
    switch (result) {
    case CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED_ON_NON_P2P_DEVICES:
        return "the GPUs cannot reach each other's memory, so pick one with CUDA_VISIBLE_DEVICES";
    case CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED_WITH_MPS:
        return "CUPTI cannot see them under MPS";
    default:
        return "CUPTI does not offer them on this system";
    }
}

static CUptiResult enable_counters(void *(*lookup)(const char *cupti_symbol)) {
    __typeof__(cuptiActivityConfigureUnifiedMemoryCounter) *configure =
        lookup("cuptiActivityConfigureUnifiedMemoryCounter");
    __typeof__(cuptiActivityEnable) *enable = lookup("cuptiActivityEnable");
    if (!configure || !enable)
        return CUPTI_ERROR_API_NOT_IMPLEMENTED;

    CUpti_ActivityUnifiedMemoryCounterConfig counters[COUNTER_COUNT];
    for (int i = 0; i < COUNTER_COUNT; i++)
        counters[i] = (CUpti_ActivityUnifiedMemoryCounterConfig){
            .scope = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,
            .kind = counter_kinds[i],
            .enable = 1,
        };
    CUptiResult result = configure(counters, COUNTER_COUNT);
    if (result != CUPTI_SUCCESS)
        result = configure(counters, COUNTER_COUNT - 1);
    return result == CUPTI_SUCCESS ? enable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER) : result;
}

bool managed_enable(void *(*lookup)(const char *cupti_symbol), char *problem, size_t problem_size) {
    CUptiResult result = enable_counters(lookup);
    if (result != CUPTI_SUCCESS)
        snprintf(problem, problem_size,
                 "Migrations of managed memory were not recorded: %s (CUPTI error %d).",
                 reason_for(result), (int)result);
    return result == CUPTI_SUCCESS;
}

static enum migration_cause cause_of(uint32_t flags) {
    switch (flags) {
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_USER:
        return MIGRATION_CAUSE_REQUESTED;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE:
        return MIGRATION_CAUSE_FAULT;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_PREFETCH: /* the driver's own guess */
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_ACCESS_COUNTERS:
        return MIGRATION_CAUSE_SPECULATIVE;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_EVICTION:
        return MIGRATION_CAUSE_EVICTION;
    default:
        return MIGRATION_CAUSE_UNKNOWN;
    }
}

bool managed_convert(const CUpti_Activity *activity, struct record_migration *migration) {
    if (activity->kind != CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER)
        return false;
    /* Newer versions of the record begin with this one. */
    const CUpti_ActivityUnifiedMemoryCounter2 *counter = (const void *)activity;
    if (!counter->start || counter->end < counter->start)
        return false;

    *migration = (struct record_migration){
        .duration_ns = counter->end - counter->start,
        .start_ns = counter->start,
        .address = counter->address,
        .bytes = counter->value,
        .device = counter->dstId,
        .cause = cause_of(counter->flags),
    };
    switch (counter->counterKind) {
    case COUNTER(BYTES_TRANSFER_HTOD):
        migration->kind = MIGRATION_TO_DEVICE;
        return true;
    case COUNTER(BYTES_TRANSFER_DTOD):
        migration->kind = MIGRATION_BETWEEN_DEVICES;
        return true;
    case COUNTER(BYTES_TRANSFER_DTOH):
        migration->kind = MIGRATION_TO_HOST;
        migration->device = counter->srcId;
        return true;
    case COUNTER(GPU_PAGE_FAULT): /* its flags are the kind of access */
        migration->kind = MIGRATION_GPU_FAULT;
        migration->device = counter->srcId;
        migration->cause = MIGRATION_CAUSE_FAULT;
        return true;
    default:
        return false;
    }
}
