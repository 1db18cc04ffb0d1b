// Power iteration on a small grid has cuBLAS return each norm to the host, which passes it to the
// next kernel. Fixed: the norm stays on the GPU.
// libs: -lcublas
#include "arrays.cuh"
#include "workload.h"

#include <cublas_v2.h>

constexpr int POINTS = 1 << 17, ITERATIONS = 6000;

__global__ void smooth(const float *from, float *to) {
    const int i = cell_index();
    to[i] = from[(i + POINTS - 1) % POINTS] + 2 * from[i] + from[(i + 1) % POINTS];
}

__global__ void normalize(const float *from, float *to, float norm, const float *norm_on_gpu) {
    to[cell_index()] = from[cell_index()] / (norm_on_gpu ? *norm_on_gpu : norm);
}

int main(int argc, char **argv) {
    const bool fixed = Options(argc, argv).has("--fixed");
    float *vector = device_cells(POINTS), *image = device_cells(POINTS), norm = 0;
    float *norm_on_gpu = fixed ? device_cells(1) : nullptr, *result = fixed ? norm_on_gpu : &norm;
    cublasHandle_t blas;
    cublasCreate(&blas);
    cublasSetPointerMode(blas, fixed ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST);
    increment<<<POINTS / THREADS, THREADS>>>(vector);
    cublasSnrm2(blas, POINTS, vector, 1, result);
    load_kernels(smooth, normalize);

    const double start_ms = start_work();
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        smooth<<<POINTS / THREADS, THREADS>>>(vector, image);
        cublasSnrm2(blas, POINTS, image, 1, result); // planted: readback
        normalize<<<POINTS / THREADS, THREADS>>>(image, vector, norm, norm_on_gpu);
    }
    stop_work(start_ms);
    return finish(fabs((fixed ? fetch(norm_on_gpu) : norm) - 4) < 0.01);
}
