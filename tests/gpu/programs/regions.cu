// Three phases of 100, 50 and 25 kernels. The middle one is marked for GPUTRACE_RANGE, and asked
// for through GPUTRACE_CONTROL if that is set. With --reset each phase ends in cudaDeviceReset.
#include "demo.h"

#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

__global__ void count(int *total) {
    *total += 1;
}

static bool run_phase(int kernels, bool resets) {
    int *total, counted;
    CHECK(cudaMalloc(&total, sizeof *total));
    CHECK(cudaMemset(total, 0, sizeof *total));
    for (int i = 0; i < kernels; i++) {
        count<<<1, 1>>>(total);
    }
    CHECK(cudaMemcpy(&counted, total, sizeof counted, cudaMemcpyDeviceToHost));
    CHECK(resets ? cudaDeviceReset() : cudaFree(total));
    return counted == kernels;
}

static void command(const char *word) {
    const char *path = getenv("GPUTRACE_CONTROL");
    if (FILE *file = path ? fopen(path, "w") : nullptr) {
        fputs(word, file);
        fclose(file);
        usleep(700000);
    }
}

int main(int argc, char **argv) {
    const bool resets = Options(argc, argv, {"--reset"}).has("--reset");
    bool ok = run_phase(100, resets);

    command("start");
    CHECK(cudaProfilerStart());
    nvtxRangePushA("middle");
    ok &= run_phase(50, resets);
    nvtxRangePop();
    CHECK(cudaProfilerStop());
    command("stop");

    return finish(run_phase(25, resets) && ok);
}
