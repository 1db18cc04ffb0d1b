// y += x, the first program that everyone writes. Like most first programs it does not check its
// launch, so a build for another architecture (vector_add_wrong_arch) silently does nothing.
//
//   (default)        copies the arrays to the GPU and back
//   --every-block    each block loops over the whole array
//   --managed        managed memory, which migrates while the kernel runs
//   --prefetch-host  with --managed: prefetches to the host instead, which helps nothing
//   --fixed          each element is added once, and the data is on the GPU before the launch
#include "demo.h"

constexpr int COUNT = 1 << 25;
constexpr size_t BYTES = COUNT * sizeof(float);
constexpr int THREADS = 256;
constexpr int LOOPING_BLOCKS = 2048;

__global__ void add(const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] += x[i];
}

__global__ void add_in_every_block(const float *x, float *y) {
    for (int i = threadIdx.x; i < COUNT; i += blockDim.x) {
        y[i] += x[i];
    }
}

__global__ void initialise(float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    x[i] = 1;
    y[i] = 2;
}

static void initialise_on_host(float *x, float *y) {
    for (int i = 0; i < COUNT; i++) {
        x[i] = 1;
        y[i] = 2;
    }
}

static void add_and_wait(const float *x, float *y, bool every_block) {
    const double start_ms = now_ms();
    if (every_block) {
        add_in_every_block<<<LOOPING_BLOCKS, THREADS>>>(x, y);
    } else {
        add<<<COUNT / THREADS, THREADS>>>(x, y);
    }
    CHECK(cudaDeviceSynchronize());
    print_value("add_ms", now_ms() - start_ms);
}

static const float *add_with_copies(bool every_block, bool fixed) {
    float *x, *y;
    float *host_y = new float[COUNT];
    CHECK(cudaMalloc(&x, BYTES));
    CHECK(cudaMalloc(&y, BYTES));
    if (fixed) {
        initialise<<<COUNT / THREADS, THREADS>>>(x, y);
    } else {
        float *host_x = new float[COUNT];
        initialise_on_host(host_x, host_y);
        CHECK(cudaMemcpy(x, host_x, BYTES, cudaMemcpyHostToDevice));
        CHECK(cudaMemcpy(y, host_y, BYTES, cudaMemcpyHostToDevice));
        delete[] host_x;
    }
    add_and_wait(x, y, every_block);
    CHECK(cudaMemcpy(host_y, y, BYTES, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(x));
    CHECK(cudaFree(y));
    return host_y;
}

static void prefetch(const float *array, cudaMemLocationType where) {
#if CUDART_VERSION >= 13000
    CHECK(cudaMemPrefetchAsync(array, BYTES, cudaMemLocation{where, 0}, 0));
#else
    CHECK(cudaMemPrefetchAsync(array, BYTES, where == cudaMemLocationTypeDevice ? 0 : -1));
#endif
}

static const float *add_with_managed_memory(bool every_block, bool prefetch_host, bool fixed) {
    float *x, *y;
    CHECK(cudaMallocManaged(&x, BYTES));
    CHECK(cudaMallocManaged(&y, BYTES));
    initialise_on_host(x, y);
    if (fixed) {
        prefetch(x, cudaMemLocationTypeDevice);
        prefetch(y, cudaMemLocationTypeDevice);
    } else if (prefetch_host) {
        prefetch(y, cudaMemLocationTypeHost);
    }
    add_and_wait(x, y, every_block);
    return y;
}

int main(int argc, char **argv) {
    const Options options(argc, argv, {"--every-block", "--managed", "--prefetch-host", "--fixed"});
    const bool fixed = options.has("--fixed");
    const bool every_block = options.has("--every-block") && !fixed;
    const double start_ms = now_ms();
    const float *y =
        options.has("--managed")
            ? add_with_managed_memory(every_block, options.has("--prefetch-host"), fixed)
            : add_with_copies(every_block, fixed);

    // Blocks that race over one element add to it an unknown number of times, but at least once.
    const float most = every_block ? 2 + LOOPING_BLOCKS : 3;
    int wrong = 0;
    for (int i = 0; i < COUNT; i++) {
        wrong += y[i] < 3 || y[i] > most;
    }
    print_value("total_ms", now_ms() - start_ms);
    print_value("wrong_elements", wrong);
    return finish(wrong == 0);
}
