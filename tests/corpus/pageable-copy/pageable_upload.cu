// Batches are uploaded with cudaMemcpyAsync from ordinary memory, which is slow and not async.
// Fixed: the batch is in pinned memory.
#include "workload.h"

constexpr int BATCHES = 160;
constexpr int COUNT = 2 << 20;
constexpr size_t BYTES = COUNT * sizeof(float);
constexpr cudaMemcpyKind UP = cudaMemcpyHostToDevice;

int main(int argc, char **argv) {
    const bool fixed = Options(argc, argv).has("--fixed");
    Lane totals(COUNT / THREADS);
    float *batch = device_cells(COUNT);
    float *host = host_cells(COUNT + BATCHES * THREADS, fixed);
    for (int i = 0; i < COUNT + BATCHES * THREADS; i++) {
        host[i] = i / THREADS - COUNT / THREADS + 2; // The batches end in 1, 2, 3 and so on.
    }
    load_kernels(accumulate);

    const double start_ms = start_work();
    for (int i = 0; i < BATCHES; i++, host += THREADS) {
        CHECK(cudaMemcpyAsync(batch, host, BYTES, UP, totals.stream)); // planted: pageable-copy
        accumulate<<<totals.blocks, THREADS, 0, totals.stream>>>(totals.cells, batch);
    }
    stop_work(start_ms);
    return finish(totals.holds(sum_to(BATCHES)));
}
