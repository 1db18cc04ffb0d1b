// Six Monte Carlo replicas have a stream each, but each one's sample count for the round is set
// with cudaMemcpyToSymbol. Fixed: cudaMemcpyToSymbolAsync in the replica's stream.
// undecidable: the kernels read the symbol, and no argument shows which part.
#include "textbook_kernels.cuh"

constexpr int REPLICAS = 6, ROUNDS = 10;

__device__ int samples[REPLICAS];

__global__ void sample(Darts darts, int replica) {
    play_darts(darts, samples[replica]);
}

int main(int argc, char **argv) {
    const bool fixed = Options(argc, argv).has("--fixed");
    Darts replicas[REPLICAS];
    cudaStream_t streams[REPLICAS];
    for (cudaStream_t &stream : streams) {
        stream = make_stream();
    }
    int *schedule = pinned_array<int>(ROUNDS);
    int total = 0;
    for (int round = 0; round < ROUNDS; round++) {
        total += schedule[round] = throws_in(1000 + 100 * round);
    }
    load_kernels(sample);

    const double start_ms = start_work();
    for (int round = 0; round < ROUNDS; round++) {
        for (int r = 0; r < REPLICAS; r++) {
            const int *count = schedule + round;
            const size_t size = sizeof(int), at = r * size;
            if (fixed) {
                CHECK(cudaMemcpyToSymbolAsync(samples, count, size, at, cudaMemcpyHostToDevice,
                                              streams[r]));
            } else {
                CHECK(cudaMemcpyToSymbol(samples, count, size, at)); // planted: default-stream
            }
            sample<<<DART_BLOCKS, DART_THREADS, 0, streams[r]>>>(replicas[r], r);
        }
    }
    stop_work(start_ms);
    bool ok = true;
    for (const Darts &replica : replicas) {
        ok = ok && replica.found_pi(total);
    }
    return finish(ok);
}
