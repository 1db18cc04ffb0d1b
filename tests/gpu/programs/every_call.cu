// Makes each family of runtime call that the tracer must record, and prints `called=NAME` for each
// call, so that the trace can be held against the list.
#include "workload.h"

#define CALL(name, ...) (puts("called=" #name), CHECK(name(__VA_ARGS__)))

constexpr size_t BYTES = NARROW_CELLS * sizeof(float);
constexpr size_t ROWS = 8;
constexpr size_t ROW_BYTES = BYTES / ROWS;
constexpr int KERNELS = 6;

__device__ float symbol[NARROW_CELLS];

static void count_host_call(void *calls) {
    ++*static_cast<int *>(calls);
}

static void launch(float *cells, cudaStream_t stream, int *host_calls) {
    void *arguments[] = {&cells};
    const void *kernel = reinterpret_cast<const void *>(increment);
    const cudaLaunchConfig_t config = {NARROW_BLOCKS, THREADS, 0, stream, nullptr, 0};
    increment<<<NARROW_BLOCKS, THREADS>>>(cells);
    CALL(cudaLaunchKernel, kernel, NARROW_BLOCKS, THREADS, arguments, 0, stream);
    CALL(cudaDeviceSynchronize);
    CALL(cudaLaunchKernelExC, &config, kernel, arguments);
    CALL(cudaLaunchCooperativeKernel, kernel, NARROW_BLOCKS, THREADS, arguments, 0, stream);
    CALL(cudaLaunchHostFunc, stream, count_host_call, host_calls);
    CALL(cudaStreamSynchronize, stream);
}

static void replay(float *cells, cudaStream_t stream) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CALL(cudaStreamBeginCapture, stream, cudaStreamCaptureModeGlobal);
    increment<<<NARROW_BLOCKS, THREADS, 0, stream>>>(cells);
    CALL(cudaStreamEndCapture, stream, &graph);
    CALL(cudaGraphInstantiate, &executable, graph, 0ULL);
    CALL(cudaGraphLaunch, executable, stream);
    CALL(cudaGraphLaunch, executable, stream);
    CALL(cudaStreamSynchronize, stream);
}

static void allocate(cudaStream_t stream) {
    void *memory;
    size_t pitch;
    CALL(cudaMalloc, &memory, BYTES);
    CALL(cudaFree, memory);
    CALL(cudaMallocPitch, &memory, &pitch, ROW_BYTES, ROWS);
    CALL(cudaFree, memory);
    cudaArray_t array;
    const cudaChannelFormatDesc format = {32, 0, 0, 0, cudaChannelFormatKindFloat};
    CALL(cudaMallocArray, &array, &format, 64, 64);
    CALL(cudaFreeArray, array);

    CALL(cudaMallocHost, &memory, BYTES);
    CALL(cudaFreeHost, memory);
    CALL(cudaHostAlloc, &memory, BYTES, cudaHostAllocMapped);
    CALL(cudaFreeHost, memory);
    memory = aligned_alloc(4096, BYTES);
    CALL(cudaHostRegister, memory, BYTES, cudaHostRegisterDefault);
    CALL(cudaHostUnregister, memory);
    free(memory);

    cudaMemPool_t pool;
    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    CALL(cudaMallocAsync, &memory, BYTES, stream);
    CALL(cudaFreeAsync, memory, stream);
    CALL(cudaMallocFromPoolAsync, &memory, BYTES, pool, stream);
    CALL(cudaFreeAsync, memory, stream);
}

static void copy_batch(float *device, const float *pinned, cudaStream_t stream) {
#if CUDART_VERSION >= 13000
    void *targets[] = {device, device + NARROW_CELLS / 2};
    const void *sources[] = {pinned, pinned + NARROW_CELLS / 2};
    const size_t sizes[] = {ROW_BYTES, ROW_BYTES};
    cudaMemcpyAttributes attributes = {};
    attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    size_t first = 0;
    CALL(cudaMemcpyBatchAsync, targets, sources, sizes, 2, &attributes, &first, 1, stream);
#endif
}

static void copy_and_set(cudaStream_t stream) {
    float *a = device_cells(NARROW_CELLS), *b = device_cells(NARROW_CELLS);
    float *pinned = host_cells(NARROW_CELLS, true), *pageable = host_cells(NARROW_CELLS, false);
    CALL(cudaMemcpy, a, pageable, BYTES, cudaMemcpyHostToDevice);
    CALL(cudaMemcpy2D, b, ROW_BYTES, a, ROW_BYTES, ROW_BYTES / 2, ROWS, cudaMemcpyDeviceToDevice);
    CALL(cudaMemcpyToSymbol, symbol, pageable, BYTES);
    CALL(cudaMemcpyFromSymbol, pageable, symbol, BYTES);
    CALL(cudaMemcpyPeer, b, 0, a, 0, BYTES);
    CALL(cudaMemset, a, 0, BYTES);
    CALL(cudaMemset2D, a, ROW_BYTES, 0, ROW_BYTES / 2, ROWS);
    CALL(cudaDeviceSynchronize);

    cudaMemcpy3DParms box = {};
    box.srcPtr = {pinned, ROW_BYTES, ROW_BYTES, ROWS / 2};
    box.dstPtr = {a, ROW_BYTES, ROW_BYTES, ROWS / 2};
    box.extent = {ROW_BYTES / 2, ROWS / 2, 2};
    box.kind = cudaMemcpyHostToDevice;
    CALL(cudaMemcpy3DAsync, &box, stream);
    CALL(cudaMemcpyAsync, pinned, a, BYTES, cudaMemcpyDeviceToHost, stream);
    CALL(cudaMemcpyPeerAsync, b, 0, a, 0, BYTES, stream);
    CALL(cudaMemsetAsync, a, 0, BYTES, stream);
    copy_batch(a, pinned, stream);
    CALL(cudaStreamSynchronize, stream);
}

static void order(cudaStream_t stream) {
    cudaStream_t other;
    cudaEvent_t start, stop;
    float elapsed_ms;
    CALL(cudaStreamCreateWithPriority, &other, cudaStreamNonBlocking, -1);
    CALL(cudaEventCreate, &start);
    CALL(cudaEventCreateWithFlags, &stop, cudaEventBlockingSync);
    CALL(cudaEventRecord, start, stream);
    CALL(cudaStreamWaitEvent, other, start);
    CALL(cudaEventRecord, stop, other);
    CALL(cudaEventSynchronize, stop);
    CALL(cudaEventElapsedTime, &elapsed_ms, start, stop);
    CALL(cudaStreamSynchronize, other);
    CALL(cudaEventQuery, stop);
    CALL(cudaStreamQuery, other);
    CALL(cudaEventDestroy, stop);
    CALL(cudaStreamDestroy, other);
}

int main() {
    Lane lane;
    int host_calls = 0;
    launch(lane.cells, lane.stream, &host_calls);
    replay(lane.cells, lane.stream);
    allocate(lane.stream);
    copy_and_set(lane.stream);
    order(lane.stream);
    print_value("kernels", KERNELS);
    return finish(lane.holds(KERNELS) && host_calls == 1);
}
