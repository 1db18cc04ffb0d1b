/* Unified memory counters. Only those that were configured give records. */
#include "fake_cupti.h"

static _Atomic bool is_configured[CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_COUNT];

CUptiResult
cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *config,
                                           uint32_t count) {
    CUPTI_ENTRY();
    if (fake_cupti_enabled(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER))
        return CUPTI_ERROR_INVALID_OPERATION;
    for (uint32_t i = 0; i < count; i++)
        is_configured[config[i].kind] = config[i].enable;
    return CUPTI_SUCCESS;
}

void fake_cupti_migration(const struct fake_operation *migration) {
    bool is_upload =
        migration->counter == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD;
    CUpti_ActivityUnifiedMemoryCounter2 record = {
        .kind = migration->kind,
        .counterKind = migration->counter,
        .value = migration->bytes,
        .start = migration->start_ns,
        .end = migration->end_ns,
        .address = migration->address,
        .srcId = is_upload ? UINT32_MAX : migration->device,
        .dstId = is_upload ? migration->device : UINT32_MAX,
        .flags = migration->cause,
    };
    if (is_configured[migration->counter])
        fake_cupti_emit(&record, sizeof record, migration->end_ns);
}
