/* Where managed memory lives. An allocation starts on the host, and always moves as a whole. */
#include "driver.h"

#define PAGE_BYTES (2u << 20)
#define FAULT_NS (200 * FAKE_US) /* for each page, before it moves */
#define LINK_BYTES_PER_NS 50
#define COUNTER(name) CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_##name
#define CAUSE(name) CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_##name

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUdeviceptr on_device[64];

/* Returns the pages that had to move, and leaves the allocation's start in *address. */
static uint64_t relocate(CUdeviceptr *address, bool to_device) {
    static const CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                                     CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    size_t bytes = 0;
    memory_attributes(2, attributes, (void *[]){address, &bytes}, *address);
    const size_t slot_count = sizeof on_device / sizeof *on_device;
    size_t slot = slot_count - 1;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < slot_count; i++)
        if (on_device[slot] != *address && (on_device[i] == *address || !on_device[i]))
            slot = i;
    bool moves = (on_device[slot] == *address) != to_device;
    on_device[slot] = to_device ? *address : 0;
    pthread_mutex_unlock(&lock);
    return moves ? (bytes + PAGE_BYTES - 1) / PAGE_BYTES : 0;
}

static uint64_t announce(int counter, int cause, CUdeviceptr address, uint64_t start_ns) {
    bool is_fault = counter == COUNTER(GPU_PAGE_FAULT);
    struct fake_operation migration = {
        .kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
        .start_ns = start_ns,
        .end_ns = start_ns + (is_fault ? FAULT_NS : PAGE_BYTES / LINK_BYTES_PER_NS),
        .device = current_context->device,
        .bytes = is_fault ? 1 : PAGE_BYTES,
        .address = address,
        .counter = counter,
        .cause = cause,
    };
    announce_operation(&migration);
    return migration.end_ns;
}

CUresult managed_submit(CUstream stream, struct fake_operation *kernel,
                        const struct fake_work *work, uint64_t not_before_ns) {
    CUdeviceptr addresses[FAKE_TOUCHES];
    uint64_t pages[FAKE_TOUCHES], duration_ns = work->duration_ns;
    for (int i = 0; i < FAKE_TOUCHES; i++) {
        addresses[i] = (CUdeviceptr)work->touches[i];
        pages[i] = addresses[i] ? relocate(&addresses[i], true) : 0;
        duration_ns += pages[i] * (FAULT_NS + PAGE_BYTES / LINK_BYTES_PER_NS);
    }
    CUresult result = stream_submit(stream, kernel, duration_ns, not_before_ns);
    uint64_t now_ns = kernel->start_ns;
    for (int i = 0; i < FAKE_TOUCHES && !result; i++) {
        for (uint64_t page = 0; page < pages[i]; page++) {
            CUdeviceptr address = addresses[i] + page * PAGE_BYTES;
            now_ns = announce(COUNTER(GPU_PAGE_FAULT), 0, address, now_ns);
            now_ns = announce(COUNTER(BYTES_TRANSFER_HTOD), CAUSE(COHERENCE), address, now_ns);
        }
    }
    return result;
}

CUresult managed_prefetch(CUdeviceptr address, bool to_device, CUstream stream) {
    uint64_t pages = relocate(&address, to_device);
    uint64_t now_ns = stream_mark(stream, 0);
    for (uint64_t page = 0; page < pages; page++)
        now_ns = announce(to_device ? COUNTER(BYTES_TRANSFER_HTOD) : COUNTER(BYTES_TRANSFER_DTOH),
                          CAUSE(USER), address + page * PAGE_BYTES, now_ns);
    stream_mark(stream, now_ns);
    return CUDA_SUCCESS;
}
