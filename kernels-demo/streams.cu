// Thirty one-block kernels, first all in the default stream and then one per stream. Each uses a
// single SM, so the first loop leaves the rest of the GPU idle.
//
//   --fixed  the first loop uses a stream per kernel too
#include "demo.h"

constexpr int KERNELS = 30;
constexpr int THREADS = 1024;
constexpr int ITERATIONS = 20000;
constexpr int VALUES = 2 * KERNELS * THREADS;
constexpr double FIXED_POINT = 0.8241323123; // of x = sqrt(cos(x))

__global__ void iterate(double *values) {
    double x = values[threadIdx.x];
    for (int i = 0; i < ITERATIONS; i++) {
        x = sqrt(fabs(cos(x)));
    }
    values[threadIdx.x] = x;
}

static float stop_timer_ms(cudaEvent_t start, cudaEvent_t stop) {
    float elapsed_ms;
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    CHECK(cudaEventElapsedTime(&elapsed_ms, start, stop));
    return elapsed_ms;
}

int main(int argc, char **argv) {
    const bool fixed = Options(argc, argv).has("--fixed");
    static double host[VALUES];
    for (int i = 0; i < VALUES; i++) {
        host[i] = double(i) / VALUES;
    }

    double *values;
    CHECK(cudaMalloc(&values, sizeof host));
    CHECK(cudaMemcpy(values, host, sizeof host, cudaMemcpyHostToDevice));
    cudaStream_t streams[KERNELS];
    for (cudaStream_t &stream : streams) {
        CHECK(cudaStreamCreate(&stream));
    }
    cudaEvent_t start, stop;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&stop));
    cudaFuncAttributes attributes;
    CHECK(cudaFuncGetAttributes(&attributes, iterate)); // Loads the kernel outside the timers.

    CHECK(cudaEventRecord(start));
    for (int i = 0; i < KERNELS; i++) {
        iterate<<<1, THREADS, 0, fixed ? streams[i] : 0>>>(values + i * THREADS);
    }
    print_value("first_loop_ms", stop_timer_ms(start, stop));

    CHECK(cudaEventRecord(start));
    for (int i = 0; i < KERNELS; i++) {
        iterate<<<1, THREADS, 0, streams[i]>>>(values + (KERNELS + i) * THREADS);
    }
    print_value("second_loop_ms", stop_timer_ms(start, stop));

    CHECK(cudaMemcpy(host, values, sizeof host, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(values));
    double max_error = 0;
    for (double value : host) {
        max_error = fmax(max_error, fabs(value - FIXED_POINT));
    }
    print_value("max_error", max_error);
    return finish(max_error < 1e-8);
}
