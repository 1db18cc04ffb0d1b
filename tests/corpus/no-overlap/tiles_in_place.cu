// Tiles are uploaded, changed and brought back to where they came from, all through one buffer on
// the GPU. Fixed: three buffers, each with a stream.
#include "workload.h"

constexpr int TILE = 2 << 20, TILES = 9, PASSES = 16;
constexpr size_t BYTES = TILE * sizeof(float);
constexpr cudaMemcpyKind UP = cudaMemcpyHostToDevice, DOWN = cudaMemcpyDeviceToHost;

int main(int argc, char **argv) {
    const int lane_count = Options(argc, argv).has("--fixed") ? 3 : 1;
    Lane lanes[] = {Lane(TILE / THREADS), Lane(TILE / THREADS), Lane(TILE / THREADS)};
    kept_arrays.clear(); // The forms leave different tiles on the GPU.
    float *mosaic = host_cells(TILES * TILE, true);
    for (int i = 0; i < TILES * TILE; i++) {
        mosaic[i] = i / TILE * 100;
    }
    load_kernels(solve);

    const double start_ms = start_work();
    for (int turn = 0; turn < PASSES * TILES; turn++) {
        const Lane &lane = lanes[turn % lane_count];
        float *tile = mosaic + turn % TILES * TILE;
        CHECK(cudaMemcpyAsync(lane.cells, tile, BYTES, UP, lane.stream)); // planted: no-overlap
        solve<<<lane.blocks, THREADS, 0, lane.stream>>>(lane.cells, 2500);
        CHECK(cudaMemcpyAsync(tile, lane.cells, BYTES, DOWN, lane.stream)); // also: no-overlap
    }
    stop_work(start_ms);
    return finish(mosaic[0] == PASSES);
}
