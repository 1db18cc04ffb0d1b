// Many threads launch at once, each in its own stream, and end before the process does.
#include "workload.h"

#include <thread>

constexpr int WORKERS = 32;
constexpr int LAUNCHES = 500;

static void run_worker(Lane lane) {
    for (int i = 0; i < LAUNCHES; i++) {
        increment<<<lane.blocks, THREADS, 0, lane.stream>>>(lane.cells);
    }
    CHECK(cudaStreamSynchronize(lane.stream));
}

int main() {
    Lane lanes[WORKERS];
    std::thread workers[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        workers[i] = std::thread(run_worker, lanes[i]);
    }
    for (std::thread &worker : workers) {
        worker.join();
    }
    print_value("kernels", WORKERS * LAUNCHES);
    print_value("streams", WORKERS);
    return finish(all_hold(lanes, LAUNCHES));
}
