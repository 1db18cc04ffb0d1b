/* Makes each kind of runtime call, and checks that its result and errno are the untraced ones. */
#include <cuda_runtime_api.h>
#include <errno.h>

#include "check.h"

#define CALL(expected, call) (errno = EDOM, EXPECT(expected, call), EXPECT(EDOM, errno))

static FAKE_KERNEL(plain);
static FAKE_KERNEL(cooperative);
static FAKE_KERNEL(extended);
static FAKE_KERNEL(node);
static char pageable[8192], registered[8192];
static void *device, *pinned, *managed, *pooled;
static cudaStream_t blocking, independent;

static void allocate(void) {
    CALL(0, cudaMalloc(&device, 4096)); /* first call */
    CALL(0, cudaMallocHost(&pinned, 4097));
    CALL(0, cudaMallocManaged(&managed, 4098, cudaMemAttachGlobal));
    CALL(0, cudaHostRegister(registered, 4099, 0));
    CALL(0, cudaStreamCreate(&blocking));
    CALL(0, cudaStreamCreateWithFlags(&independent, cudaStreamNonBlocking));
    CALL(0, cudaMallocAsync(&pooled, 4100, independent));
    CALL(cudaErrorMemoryAllocation, cudaMalloc(&(void *){0}, 1ull << 50));
}

static void copy(void) {
    CALL(0, cudaMemset(device, 'x', 100));
    CALL(0, cudaMemsetAsync(device, 'y', 50, blocking));
    CALL(0, cudaMemcpy(pageable, device, 101, cudaMemcpyDeviceToHost));
    EXPECT('y' + 'x', pageable[49] + pageable[50]);
    CALL(0, cudaMemcpy(device, pageable, 102, cudaMemcpyHostToDevice));
    CALL(0, cudaMemcpyAsync(device, pinned, 103, cudaMemcpyHostToDevice, independent));
    CALL(0, cudaMemcpyAsync(registered, device, 104, cudaMemcpyDefault, independent));
    CALL(0, cudaMemcpyAsync(pooled, device, 105, cudaMemcpyDeviceToDevice, independent));
}

static void set_flag(void *flag) {
    usleep(1000);
    __atomic_store_n((bool *)flag, true, __ATOMIC_RELEASE);
}

static void launch(void) {
    static bool has_run;
    dim3 grid = {2, 3, 4};
    dim3 block = {5, 6, 7};
    cudaLaunchAttribute early = {.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                                 .val.programmaticStreamSerializationAllowed = 1};
    cudaLaunchConfig_t config = {grid, block, 64, independent, &early, 1};
    CALL(0, cudaLaunchKernel(&plain, grid, block, FAKE_ARGS(1000), 64, NULL)); /* plain */
    CALL(0, cudaLaunchCooperativeKernel(&cooperative, grid, block, FAKE_ARGS(2000), 64, blocking));
    CALL(0, cudaLaunchKernelExC(&config, &extended, FAKE_ARGS(3000)));
    CALL(0, cudaLaunchHostFunc(blocking, set_flag, &has_run));
    CALL(0, cudaStreamSynchronize(blocking));
    EXPECT(true, __atomic_load_n(&has_run, __ATOMIC_ACQUIRE));
}

static void use_events(void) {
    cudaEvent_t first;
    cudaEvent_t second;
    float ms;
    CALL(0, cudaEventCreate(&first));
    CALL(0, cudaEventCreateWithFlags(&second, cudaEventBlockingSync));
    CALL(0, cudaEventRecord(first, blocking));
    CALL(0, cudaStreamWaitEvent(independent, first, 0));
    usleep(1000);
    CALL(0, cudaEventRecord(second, independent));
    CALL(0, cudaEventSynchronize(second));
    CALL(0, cudaEventQuery(second));
    CALL(0, cudaStreamQuery(independent));
    CALL(0, cudaEventElapsedTime(&ms, first, second));
    CALL(0, cudaEventDestroy(first));
    printf("%.0f\n", ms * 1e6);
}

static void use_graph(void) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CALL(0, cudaStreamBeginCapture(independent, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 2; i++)
        CALL(0, FAKE_LAUNCH(node, independent, 4000));
    CALL(0, cudaStreamEndCapture(independent, &graph));
    CALL(0, cudaGraphInstantiate(&executable, graph, 0));
    for (int i = 0; i < 3; i++)
        CALL(0, cudaGraphLaunch(executable, independent));
}

static void release(void) {
    CALL(0, cudaDeviceSetLimit(cudaLimitMallocHeapSize, 1 << 20));
    CALL(0, cudaFreeAsync(pooled, independent));
    CALL(0, cudaDeviceSynchronize());
    CALL(0, cudaStreamDestroy(blocking));
    CALL(0, cudaHostUnregister(registered));
    CALL(0, cudaFreeHost(pinned));
    CALL(0, cudaFree(device));
}

int main(void) {
    allocate();
    copy();
    launch();
    use_events();
    use_graph();
    release();
    return 0;
}
