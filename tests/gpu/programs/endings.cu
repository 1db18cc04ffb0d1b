// Runs some kernels, lets more than a second pass so that they must be in the trace, and ends
// badly.
//
//   --kill    SIGKILL
//   --assert  a device assert
//   --hang    waits for a kernel that spins for several seconds
#include "workload.h"

#include <assert.h>
#include <signal.h>
#include <unistd.h>

constexpr int KERNELS = 200;
constexpr int PAUSE_US = 1500000;
constexpr int HANG_US = 4000000;

__global__ void expect_zero(const float *cells) {
    assert(cells[0] == 0);
}

int main(int argc, char **argv) {
    const Options options(argc, argv, {"--kill", "--assert", "--hang"});
    Lane lane;
    for (int i = 0; i < KERNELS; i++) {
        increment<<<lane.blocks, THREADS>>>(lane.cells);
    }
    CHECK(cudaDeviceSynchronize());
    print_value("kernels", KERNELS);
    fflush(stdout);

    if (options.has("--hang")) {
        spin<<<1, 1>>>(lane.cells, HANG_US);
        CHECK(cudaDeviceSynchronize()); // planted: stuck
        return 0;
    }
    usleep(PAUSE_US);
    if (options.has("--kill")) {
        raise(SIGKILL);
    } else if (options.has("--assert")) {
        expect_zero<<<1, 1>>>(lane.cells); // planted: sticky-error
    }
    return finish(lane.holds(KERNELS));
}
