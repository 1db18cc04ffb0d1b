// A program linked with -lcuda and no runtime: its own context, a module from PTX, and memory from
// cuMemCreate. Prints `called=NAME` for each call.
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

// The name is quoted before cuda.h turns it into a versioned symbol.
#define CALL(name, ...) check(name(__VA_ARGS__), #name)

constexpr int KERNELS = 10;

static const char PTX[] = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .entry count_threads(.param .u64 counter) {
    .reg .u64 %address;
    ld.param.u64 %address, [counter];
    red.add.u32 [%address], 1;
    ret;
}
)";

static void check(CUresult result, const char *name) {
    if (result != CUDA_SUCCESS) {
        fprintf(stderr, "%s: error %d\n", name, result);
        exit(1);
    }
    printf("called=%s\n", name);
}

static void map_and_unmap(CUdevice device) {
    CUmemAllocationProp properties = {};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
    const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    const size_t bytes = 2 << 20;
    CUmemGenericAllocationHandle handle;
    CUdeviceptr address;
    if (cuMemAddressReserve(&address, bytes, 0, 0, 0) != CUDA_SUCCESS) {
        exit(1);
    }
    CALL(cuMemCreate, &handle, bytes, &properties, 0);
    CALL(cuMemMap, address, bytes, 0, handle, 0);
    if (cuMemSetAccess(address, bytes, &access, 1) != CUDA_SUCCESS) {
        exit(1);
    }
    CALL(cuMemsetD8, address, 0, bytes);
    CALL(cuCtxSynchronize);
    CALL(cuMemUnmap, address, bytes);
    CALL(cuMemRelease, handle);
}

int main() {
    const CUdevice device = 0;
    CUcontext context;
    CALL(cuInit, 0);
#if CUDA_VERSION >= 13000
    CALL(cuCtxCreate, &context, nullptr, 0, device);
#else
    CALL(cuCtxCreate, &context, 0, device);
#endif
    CUmodule module;
    CUfunction kernel;
    CUstream stream;
    CUdeviceptr counter;
    unsigned threads = 0;
    CALL(cuModuleLoadData, &module, PTX);
    CALL(cuModuleGetFunction, &kernel, module, "count_threads");
    CALL(cuStreamCreate, &stream, CU_STREAM_DEFAULT);
    CALL(cuMemAlloc, &counter, sizeof threads);
    CALL(cuMemcpyHtoD, counter, &threads, sizeof threads);
    void *arguments[] = {&counter};
    for (int i = 0; i < KERNELS; i++) {
        CALL(cuLaunchKernel, kernel, 1, 1, 1, 32, 1, 1, 0, stream, arguments, nullptr);
    }
    CALL(cuStreamSynchronize, stream);
    CALL(cuMemcpyDtoH, &threads, counter, sizeof threads);
    CALL(cuMemFree, counter);
    map_and_unmap(device);
    // Records still in CUPTI's buffers must outlive their context.
    CALL(cuCtxDestroy, context);

    const bool ok = threads == 32 * KERNELS;
    printf("kernels=%d\nok=%d\n", KERNELS, ok);
    return ok ? 0 : 1;
}
