/*
 * A small CUDA runtime that reaches the driver as the real one does: dlopen, one dlsym, and
 * cuGetProcAddress for the rest. The driver and the runtime number their errors alike.
 * Its inner functions are named as the real one's are, which marks their frames as CUDA's.
 */
#pragma GCC visibility push(default)
#include <cuda_profiler_api.h>
#include <cuda_runtime_api.h>
#pragma GCC visibility pop
#include <cudaProfilerTypedefs.h>
#include <cudaTypedefs.h>
#include <cupti_runtime_cbid.h>
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "tool.h"

/* clang-format off */

/* X(name, the version whose signature is in use) */
#define DRIVER_CALLS(X) \
    X(Init, 2000) X(DeviceGetCount, 2000) X(DevicePrimaryCtxRetain, 7000) X(CtxSetCurrent, 4000) \
    X(CtxGetCurrent, 4000) X(CtxSetLimit, 3010) X(DevicePrimaryCtxReset, 11000) \
    X(LibraryLoadData, 12000) X(LibraryGetKernel, 12000) X(LaunchKernel, 4000) \
    X(LaunchCooperativeKernel, 9000) X(LaunchKernelEx, 11060) X(LaunchHostFunc, 10000) \
    X(MemAlloc, 3020) X(MemAllocManaged, 6000) X(MemHostAlloc, 2020) X(MemHostRegister, 6050) \
    X(MemAllocAsync, 11020) X(MemFree, 3020) X(MemFreeHost, 2000) X(MemHostUnregister, 4000) \
    X(MemFreeAsync, 11020) X(Memcpy, 4000) X(MemcpyHtoD, 3020) X(MemcpyDtoH, 3020) \
    X(MemcpyDtoD, 3020) X(MemcpyAsync, 4000) X(MemcpyHtoDAsync, 3020) X(MemcpyDtoHAsync, 3020) \
    X(MemcpyDtoDAsync, 3020) X(MemsetD8, 3020) X(MemsetD8Async, 3020) X(StreamCreate, 2000) \
    X(StreamDestroy, 4000) X(StreamSynchronize, 2000) X(StreamQuery, 2000) \
    X(StreamWaitEvent, 3020) X(EventCreate, 2000) X(EventDestroy, 4000) X(EventRecord, 2000) \
    X(EventQuery, 2000) X(EventSynchronize, 2000) X(EventElapsedTime, 2000) \
    X(StreamBeginCapture, 10010) X(StreamEndCapture, 10000) X(GraphInstantiateWithFlags, 11040) \
    X(GraphLaunch, 10000) X(ProfilerStart, 4000) X(ProfilerStop, 4000)

/* clang-format on */

/* One table for each meaning of stream 0. */
static struct driver {
#define X(name, version) PFN_cu##name##_v##version name;
    DRIVER_CALLS(X)
#undef X
    CUresult (*CtxSynchronize)(CUcontext); /* before CUDA 13 it ignores the argument */
} drivers[2];

static typeof(&fake_call_enter) call_enter;
static typeof(&fake_call_exit) call_exit;
static int start_error = cudaErrorInsufficientDriver;
static _Thread_local int last_error, current_device;

static void __cudart_start(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return;
    call_enter = dlsym(library, "fake_call_enter");
    call_exit = dlsym(library, "fake_call_exit");
    int version = fake_version();
    PFN_cuGetProcAddress_v12000 find = dlsym(library, "cuGetProcAddress_v2");
    find("cuGetProcAddress", (void **)&find, version, 0, NULL);
    for (int per_thread = 0; per_thread < 2; per_thread++) {
        int flags = per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : 0;
#define X(name, ...) find("cu" #name, (void **)&drivers[per_thread].name, version, flags, NULL);
        DRIVER_CALLS(X)
        X(CtxSynchronize)
#undef X
    }
    start_error = drivers->Init(0);
}

static int __cudart_use_device(int device) {
    CUcontext context;
    int error = drivers->DevicePrimaryCtxRetain(&context, device);
    if (!error)
        current_device = device;
    return error ?: (int)drivers->CtxSetCurrent(context);
}

static int __cudart_need_context(void) {
    CUcontext context;
    return (int)drivers->CtxGetCurrent(&context)
               ?: context ? 0
                          : __cudart_use_device(current_device);
}

static bool __cudart_has_started(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, __cudart_start);
    return !start_error;
}

static bool __cudart_enter(struct fake_call *call) {
    if (__cudart_has_started())
        call_enter(call);
    return !start_error;
}

static int remember(int error) {
    if (error && error != cudaErrorNotReady)
        last_error = error;
    return error;
}

static CUlibrary __cudart_find_library(const char *image) {
    static struct library {
        const char *image;
        CUlibrary handle;
        struct library *next;
    } * libraries;
    struct library *library = libraries;
    while (library && strcmp(library->image, image) != 0)
        library = library->next;
    if (!library) {
        library = malloc(sizeof *library);
        *library = (struct library){image, NULL, libraries};
        if (drivers->LibraryLoadData(&library->handle, image, NULL, NULL, 0, NULL, NULL, 0))
            abort();
        libraries = library;
    }
    return library->handle;
}

/* The driver is asked once a kernel, even if it says no. */
static int __cudart_load(const void *function) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct fake_kernel *kernel = (struct fake_kernel *)function;
    if (__atomic_load_n(&kernel->handle, __ATOMIC_ACQUIRE))
        return 0;
    pthread_mutex_lock(&lock);
    if (!kernel->handle && !kernel->error) {
        CUkernel found = NULL;
        kernel->error =
            drivers->LibraryGetKernel(&found, __cudart_find_library(kernel->image), kernel->name);
        __atomic_store_n(&kernel->handle, found, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&lock);
    return kernel->error;
}

#define AT(pointer) ((CUdeviceptr)(pointer))
#define KERNEL ((const struct fake_kernel *)function)
#define SHAPE(grid, block) (grid).x, (grid).y, (grid).z, (block).x, (block).y, (block).z
#define COPY(Async, ...)                                                                           \
    kind == cudaMemcpyHostToDevice     ? cu->MemcpyHtoD##Async(AT(to), from, __VA_ARGS__)          \
    : kind == cudaMemcpyDeviceToHost   ? cu->MemcpyDtoH##Async(to, AT(from), __VA_ARGS__)          \
    : kind == cudaMemcpyDeviceToDevice ? cu->MemcpyDtoD##Async(AT(to), AT(from), __VA_ARGS__)      \
                                       : cu->Memcpy##Async(AT(to), AT(from), __VA_ARGS__)

/* For <<<>>>, the real runtime finds the kernel just before it reports the call. */
static void __cudart_load_early(const void *function, const char *call_name) {
    if (strcmp(call_name, "cudaLaunchKernel") == 0 && __cudart_has_started())
        __cudart_load(function);
}

#define DEFINE(name, version, per_thread, kernel_name, preparation, parameters, action)            \
    FAKE_EXPORT cudaError_t name parameters;                                                       \
    cudaError_t name parameters {                                                                  \
        __attribute__((unused)) const struct driver *cu = &drivers[per_thread];                    \
        struct fake_call call = {CUPTI_CB_DOMAIN_RUNTIME_API,                                      \
                                 CUPTI_RUNTIME_TRACE_CBID_##name##_v##version, #name,              \
                                 kernel_name};                                                     \
        preparation;                                                                               \
        return remember(__cudart_enter(&call) ? call_exit(&call, (action)) : start_error);         \
    }
#define BARE(name, version, ...) DEFINE(name, version, false, NULL, , __VA_ARGS__)
#define PLAIN(name, version, parameters, action)                                                   \
    BARE(name, version, parameters, __cudart_need_context() ?: (int)(action))
#define TWINS(name, version, twin, twin_version, parameters, action)                               \
    PLAIN(name, version, parameters, action)                                                       \
    DEFINE(name##twin, twin_version, true, NULL, , parameters,                                     \
           __cudart_need_context() ?: (int)(action))
#define LAUNCH_FORM(symbol, twin, per_thread, version, parameters, action)                         \
    DEFINE(symbol##twin, version, per_thread, KERNEL->name, __cudart_load_early(function, #symbol), parameters, __cudart_need_context() ?: __cudart_load(function) ?: (int)(action))
#define LAUNCH(symbol, ...)                                                                        \
    LAUNCH_FORM(symbol, , false, __VA_ARGS__) LAUNCH_FORM(symbol, _ptsz, true, __VA_ARGS__)
#include "runtime.def"

cudaError_t cudaGetLastError(void) {
    int error = last_error;
    last_error = 0;
    return error;
}
