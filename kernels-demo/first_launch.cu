// One tiny kernel, timed three times with events and with no error checks. The first timing
// includes loading the kernel, and compiling it too in first_launch_ptx, which holds only PTX.
//
//   --fault     the first launch fails an assertion, so the later timings enclose nothing
//   --rejected  the later launches ask for too large a block, and never run
//   --fixed     one launch warms up before the timed ones
#include "demo.h"

#include <assert.h>

constexpr int THREADS = 256;
constexpr int TOO_MANY_THREADS = 2048;
constexpr int TIMINGS = 3;

__global__ void warp_sum(int *total, int limit) {
    int value = threadIdx.x;
    assert(value < limit);
    for (int offset = warpSize / 2; offset > 0; offset /= 2) {
        value += __shfl_down_sync(0xffffffff, value, offset);
    }
    if (threadIdx.x % warpSize == 0) {
        atomicAdd(total, value);
    }
}

int main(int argc, char **argv) {
    const Options options(argc, argv, {"--fault", "--rejected", "--fixed"});
    const bool fixed = options.has("--fixed");
    const int limit = options.has("--fault") && !fixed ? THREADS - 1 : THREADS;
    const int later_threads = options.has("--rejected") && !fixed ? TOO_MANY_THREADS : THREADS;

    int *total;
    cudaEvent_t start, stop;
    CHECK(cudaMalloc(&total, sizeof *total));
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&stop));
    if (fixed) {
        warp_sum<<<1, THREADS>>>(total, limit);
    }
    CHECK(cudaMemset(total, 0, sizeof *total));

    for (int timing = 0; timing < TIMINGS; timing++) {
        float elapsed_ms = 0;
        cudaEventRecord(start);
        warp_sum<<<1, timing == 0 ? THREADS : later_threads>>>(total, limit);
        cudaEventRecord(stop);
        cudaEventSynchronize(stop);
        cudaEventElapsedTime(&elapsed_ms, start, stop);
        printf("launch_%d_ms=%.6f\n", timing + 1, elapsed_ms);
    }

    int host_total = 0;
    cudaMemcpy(&host_total, total, sizeof host_total, cudaMemcpyDeviceToHost);
    print_value("total", host_total);
    return finish(host_total == TIMINGS * THREADS * (THREADS - 1) / 2);
}
