// A thread keeps long kernels running for as long as the main thread has requests to serve, and
// each request waits for the whole device. Fixed: it waits for its own stream.
#include "workload.h"

#include <atomic>
#include <thread>

constexpr int REQUESTS = 60;

static void refine_until(const std::atomic<bool> *is_done, Lane lane, int *rounds) {
    while (!*is_done) {
        solve<<<lane.blocks, THREADS, 0, lane.stream>>>(lane.cells, narrow_steps(2000));
        CHECK(cudaStreamSynchronize(lane.stream));
        ++*rounds;
    }
}

int main(int argc, char **argv) {
    const bool fixed = Options(argc, argv).has("--fixed");
    Lane model, requests;
    std::atomic<bool> is_done{false};
    int rounds = 0;
    load_kernels(solve);

    const double start_ms = start_work();
    std::thread background(refine_until, &is_done, model, &rounds);
    for (int request = 0; request < REQUESTS; request++) {
        host_work(100);
        solve<<<requests.blocks, THREADS, 0, requests.stream>>>(requests.cells, narrow_steps(200));
        if (fixed) {
            CHECK(cudaStreamSynchronize(requests.stream));
        } else {
            CHECK(cudaDeviceSynchronize()); // planted: device-sync
        }
    }
    is_done = true;
    background.join();
    leave_out_of_checksum(model.cells); // It gets as many rounds as there is time for.
    stop_work(start_ms);
    return finish(model.holds(rounds) && requests.holds(REQUESTS));
}
