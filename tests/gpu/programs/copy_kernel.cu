// A kernel with known traffic: it reads 1 GiB and writes 1 GiB.
#include "workload.h"

constexpr size_t BYTES = size_t(1) << 30;
constexpr int COPIES = 5;

__global__ void fill(float4 *cells) {
    const float index = cell_index();
    cells[cell_index()] = {index, -index, 0.5f * index, 1};
}

__global__ void copy_gibibyte(float4 *target, const float4 *source) {
    target[cell_index()] = source[cell_index()];
}

int main() {
    Lane source(BYTES / sizeof(float) / THREADS), target(source.blocks);
    float4 *from = reinterpret_cast<float4 *>(source.cells);
    const int blocks = BYTES / sizeof(float4) / THREADS;
    fill<<<blocks, THREADS>>>(from);
    for (int copy = 0; copy < COPIES; copy++) {
        CHECK(cudaDeviceSynchronize());
        copy_gibibyte<<<blocks, THREADS>>>(reinterpret_cast<float4 *>(target.cells), from);
    }
    float last;
    const float *last_cell = target.cells + BYTES / sizeof(float) - 1;
    CHECK(cudaMemcpy(&last, last_cell, sizeof last, cudaMemcpyDeviceToHost));
    printf("traffic_bytes=%zu\n", 2 * BYTES * COPIES);
    return finish(last == 1);
}
