// Three streams upload pinned chunks and sample each with a small grid. The copies wait for each
// other and the SMs are nearly idle, but the link is busy from start to end.
#include "textbook_kernels.cuh"

constexpr int CHUNK = 8 << 20, ROUNDS = 50, STRIDE = CHUNK / NARROW_CELLS;

__global__ void sample_chunk(float *totals, const float *chunk) {
    totals[cell_index()] += chunk[cell_index() * STRIDE];
}

int main() {
    Lane lanes[3];
    float *chunks[] = {device_cells(CHUNK), device_cells(CHUNK), device_cells(CHUNK)};
    constexpr int SAMPLES = CHUNK + 3 * ROUNDS * STRIDE;
    float *capture = host_cells(SAMPLES, true);
    for (int i = 0; i < SAMPLES; i++) {
        capture[i] = i % STRIDE ? i : 1; // No two chunks are alike.
    }
    load_kernels(sample_chunk);

    const double start_ms = start_work();
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < 3; i++) {
            const Lane &lane = lanes[i];
            CHECK(cudaMemcpyAsync(chunks[i], capture, CHUNK * sizeof(float), cudaMemcpyHostToDevice,
                                  lane.stream));
            capture += STRIDE;
            sample_chunk<<<lane.blocks, THREADS, 0, lane.stream>>>(lane.cells, chunks[i]);
        }
    }
    stop_work(start_ms);
    return finish(all_hold(lanes, ROUNDS));
}
