// Every kernel here is launched by cuBLAS, which finds the driver by more than one route.
#include "workload.h"

#include <cublas_v2.h>

constexpr int N = 512;
constexpr int ROUNDS = 20;

int main() {
    float *ones = device_cells(N * N), *product = device_cells(N * N);
    const float *host = host_cells(N * N, false, 1);
    CHECK(cudaMemcpy(ones, host, N * N * sizeof(float), cudaMemcpyHostToDevice));
    cublasHandle_t blas;
    if (cublasCreate(&blas) != CUBLAS_STATUS_SUCCESS) {
        return finish(false);
    }
    const float one = 1, zero = 0;
    const cublasOperation_t plain = CUBLAS_OP_N;
    float sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        cublasSetMathMode(blas, round % 2 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH);
        cublasSgemm(blas, plain, plain, N, N, N, &one, ones, N, ones, N, &zero, product, N);
        cublasSgemv(blas, plain, N, N, &one, ones, N, ones, 1, &one, product, 1);
        cublasSaxpy(blas, N, &one, ones, 1, product, 1);
        cublasSasum(blas, N, product, 1, &sum);
    }
    cublasDestroy(blas);
    print_value("sum", sum);
    return finish(sum == N * (2 * N + 1));
}
