// A wrapper around GEMM makes a cuBLAS handle for every call. Fixed: one handle is kept.
#include "simulations.cuh"

#include <cublas_v2.h>

constexpr int CALLS = 50;
constexpr int N = 3072;

static void add_square(const float *a, float *c, cublasHandle_t kept) {
    const float one = 1;
    cublasHandle_t blas = kept;
    if (!kept) {
        cublasCreate(&blas); // planted: allocation-churn
    }
    cublasSetMathMode(blas, CUBLAS_TF32_TENSOR_OP_MATH);
    cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, &one, a, N, a, N, &one, c, N);
    CHECK(cudaStreamSynchronize(nullptr));
    if (!kept) {
        cublasDestroy(blas); // planted: allocation-churn
    }
}

int main(int argc, char **argv) {
    cublasHandle_t kept = nullptr;
    if (Options(argc, argv).has("--fixed") && cublasCreate(&kept) != CUBLAS_STATUS_SUCCESS) {
        return finish(false);
    }
    float *a = device_cells(N * N), *c = device_cells(N * N);
    increment<<<N * N / THREADS, THREADS>>>(a);
    add_square(a, c, kept); // Loads the library's code.

    const double start_ms = start_work();
    for (int call = 0; call < CALLS; call++) {
        add_square(a, c, kept);
    }
    stop_work(start_ms);
    return finish(fetch(c + N * N - 1) == (CALLS + 1) * N);
}

// libs: -lcublas
