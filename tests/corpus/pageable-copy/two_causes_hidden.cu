// A memset in the default stream and a copy to pageable memory each serialize four streams, so
// curing either alone saves nearly nothing. Fixed: both are cured.
#include "workload.h"

constexpr int ROUNDS = 40;
constexpr cudaMemcpyKind DOWN = cudaMemcpyDeviceToHost;

int main(int argc, char **argv) {
    const bool fixed = Options(argc, argv).has("--fixed");
    Lane lanes[4];
    float *all_flags = device_cells(4 * THREADS);
    float *results = host_cells(4, fixed);
    if (fixed) {
        kept_arrays.pop_back(); // The checksum cannot read the slow form's.
    }
    load_kernels(solve);

    const double start_ms = start_work();
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < 4; i++) {
            cudaStream_t s = lanes[i].stream;
            float *cells = lanes[i].cells, *flags = all_flags + i * THREADS;
            CHECK(cudaMemsetAsync(flags, 0, THREADS, fixed ? s : 0)); // planted: default-stream
            solve<<<NARROW_BLOCKS, THREADS, 0, s>>>(cells, narrow_steps(800));
            CHECK(cudaMemcpyAsync(&results[i], cells, 4, DOWN, s)); // planted: pageable-copy
        }
    }
    stop_work(start_ms);
    return finish(results[0] == ROUNDS && results[3] == ROUNDS);
}
