// Each thread finds the table entry nearest to its value. Counting the reads in the source gives a
// bandwidth that no card has, and counting the arrays gives almost none: the table stays in cache.
//
//   --large  64 times the values, so that the arrays are far larger than the L2 cache
//   --fixed  copies from and to pinned memory
#include "demo.h"

constexpr int TABLE_ENTRIES = 4000;
constexpr int THREADS = 256;
constexpr int SAMPLES_CHECKED = 64;

__host__ __device__ inline float2 nearest(float value, const float *table) {
    float2 best = {INFINITY, 0};
    for (int entry = 0; entry < TABLE_ENTRIES; entry++) {
        float distance = (value - table[entry]) * (value - table[entry]);
        if (distance < best.x) {
            best = {distance, table[entry]};
        }
    }
    return best;
}

__global__ void match(const float *values, const float *table, float *distances, float *matches) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float2 best = nearest(values[i], table);
    distances[i] = best.x;
    matches[i] = best.y;
}

static float *host_array(size_t bytes, bool pinned) {
    float *array;
    if (pinned) {
        CHECK(cudaMallocHost(&array, bytes));
    } else {
        array = new float[bytes / sizeof(float)];
    }
    return array;
}

int main(int argc, char **argv) {
    const Options options(argc, argv, {"--large", "--fixed"});
    const size_t count = options.has("--large") ? 1 << 26 : 1 << 20;
    const size_t bytes = count * sizeof(float);
    float *host_values = host_array(bytes, options.has("--fixed"));
    float *host_distances = host_array(bytes, options.has("--fixed"));
    float *host_matches = host_array(bytes, options.has("--fixed"));
    float host_table[TABLE_ENTRIES];
    for (int entry = 0; entry < TABLE_ENTRIES; entry++) {
        host_table[entry] = entry;
    }
    for (size_t i = 0; i < count; i++) {
        host_values[i] = (i % 16001) * 0.25f;
    }

    float *values, *table, *distances, *matches;
    CHECK(cudaMalloc(&values, bytes));
    CHECK(cudaMalloc(&table, sizeof host_table));
    CHECK(cudaMalloc(&distances, bytes));
    CHECK(cudaMalloc(&matches, bytes));
    CHECK(cudaMemcpy(table, host_table, sizeof host_table, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(values, host_values, bytes, cudaMemcpyHostToDevice));
    cudaFuncAttributes attributes;
    CHECK(cudaFuncGetAttributes(&attributes, match)); // Loads the kernel outside the timer.

    cudaEvent_t start, stop;
    float kernel_ms;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&stop));
    CHECK(cudaEventRecord(start));
    match<<<count / THREADS, THREADS>>>(values, table, distances, matches);
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    CHECK(cudaEventElapsedTime(&kernel_ms, start, stop));
    CHECK(cudaMemcpy(host_distances, distances, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaMemcpy(host_matches, matches, bytes, cudaMemcpyDeviceToHost));

    print_value("kernel_ms", kernel_ms);
    print_value("by_source_gbps", (TABLE_ENTRIES + 3.0) * bytes / kernel_ms / 1e6);
    print_value("by_arrays_gbps", 3.0 * bytes / kernel_ms / 1e6);
    int mismatches = 0;
    for (size_t i = 0; i < count; i += count / SAMPLES_CHECKED + 1) {
        float2 best = nearest(host_values[i], host_table);
        mismatches += best.x != host_distances[i] || best.y != host_matches[i];
    }
    print_value("mismatches", mismatches);
    return finish(mismatches == 0);
}
