// Telescope exposures are cropped on their way to a pitched buffer and stacked. The 2D copy reads
// from a std::vector. Fixed: the vector is registered once.
#include "textbook_kernels.cuh"

#include <vector>

constexpr int EXPOSURES = 32, SENSOR = 4200, CROP = 4096, ROWS = 3072;
constexpr auto UP = cudaMemcpyHostToDevice;
using Pixel = unsigned short;

__global__ void add_exposure(unsigned *stack, const char *image, size_t pitch) {
    const int x = cell_index(), y = blockIdx.y;
    stack[y * CROP + x] += reinterpret_cast<const Pixel *>(image + y * pitch)[x];
}

int main(int argc, char **argv) {
    const bool fixed = Options(argc, argv).has("--fixed");
    std::vector<Pixel> sensor(size_t(SENSOR) * (ROWS + EXPOSURES));
    for (size_t i = 0; i < sensor.size(); i++) {
        sensor[i] = i / SENSOR; // The sky drifts by a row in each exposure.
    }
    const size_t w = CROP * sizeof(Pixel), stride = SENSOR * sizeof(Pixel);
    const Pixel *src = sensor.data() + 32;
    char *dst;
    size_t p;
    CHECK(cudaMallocPitch(&dst, &p, w, ROWS));
    unsigned *stack = device_array<unsigned>(CROP * ROWS);
    cudaStream_t s = make_stream();
    if (fixed) {
        CHECK(
            cudaHostRegister(sensor.data(), stride * (ROWS + EXPOSURES), cudaHostRegisterDefault));
    }
    load_kernels(add_exposure);

    const double start_ms = start_work();
    for (int exposure = 0; exposure < EXPOSURES; exposure++, src += SENSOR) {
        CHECK(cudaMemcpy2DAsync(dst, p, src, stride, w, ROWS, UP, s)); // planted: pageable-copy
        add_exposure<<<dim3(CROP / THREADS, ROWS), THREADS, 0, s>>>(stack, dst, p);
    }
    stop_work(start_ms);
    return finish(fetch(stack + CROP * ROWS - 1) == (ROWS - 2) * EXPOSURES + sum_to(EXPOSURES));
}
