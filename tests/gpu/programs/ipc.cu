// Forks before it touches CUDA. The child opens the parent's buffer and launches one kernel on it.
#include "workload.h"

#include <sys/wait.h>
#include <unistd.h>

static int run_child(int from_parent) {
    cudaIpcMemHandle_t handle;
    if (read(from_parent, &handle, sizeof handle) != sizeof handle) {
        return 1;
    }
    void *cells;
    CHECK(cudaIpcOpenMemHandle(&cells, handle, cudaIpcMemLazyEnablePeerAccess));
    increment<<<NARROW_BLOCKS, THREADS>>>(static_cast<float *>(cells));
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaIpcCloseMemHandle(cells));
    return 0;
}

int main() {
    int ends[2];
    if (pipe(ends) != 0) {
        return finish(false);
    }
    if (fork() == 0) {
        close(ends[1]);
        return run_child(ends[0]);
    }
    Lane lane;
    cudaIpcMemHandle_t handle;
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaIpcGetMemHandle(&handle, lane.cells));
    int status = 1;
    if (write(ends[1], &handle, sizeof handle) == sizeof handle) {
        wait(&status);
    }
    return finish(status == 0 && lane.holds(1));
}
