#include "symbols/origin.h"

#include <glib.h>

#include "symbols/binary.h"

struct rule {
    const char *text;
    struct origin origin;
};

/* clang-format off */
#define CUDA {OWNER_CUDA}
#define SYSTEM {OWNER_SYSTEM}
#define LIBRARY(name) {OWNER_LIBRARY, name}

/* How a module's file name starts. */
static const struct rule modules[] = {
    {"libcuda.so", CUDA}, {"libcudart", CUDA}, {"libcupti", CUDA}, {"libtrace.so", CUDA},
    {"libnvidia-", CUDA},
    {"libc.so", SYSTEM}, {"libc-2", SYSTEM}, {"libpthread", SYSTEM}, {"libdl.", SYSTEM},
    {"ld-", SYSTEM}, {"libstdc++", SYSTEM}, {"libc++", SYSTEM}, {"libgcc_s", SYSTEM},
    {"libgomp", SYSTEM}, {"libomp", SYSTEM}, {"libiomp", SYSTEM}, {"libffi", SYSTEM},
    {"libunwind", SYSTEM}, {"libm.so", SYSTEM}, {"libasan", SYSTEM}, {"libtsan", SYSTEM},
    {"libpython", SYSTEM}, {"python2", SYSTEM}, {"python3", SYSTEM}, {"_ctypes.", SYSTEM},
    {"linux-vdso", SYSTEM}, {"libLLVM", SYSTEM}, {"libclang", SYSTEM},
    {"libcublas", LIBRARY("cuBLAS")}, {"libcudnn", LIBRARY("cuDNN")},
    {"libcufft", LIBRARY("cuFFT")}, {"libcurand", LIBRARY("cuRAND")},
    {"libcusolver", LIBRARY("cuSOLVER")}, {"libcusparse", LIBRARY("cuSPARSE")},
    {"libcutensor", LIBRARY("cuTENSOR")}, {"libcufile", LIBRARY("cuFile")},
    {"libnvrtc", LIBRARY("NVRTC")}, {"libnvJitLink", LIBRARY("NVRTC")},
    {"libnpp", LIBRARY("NPP")}, {"libnvjpeg", LIBRARY("nvJPEG")}, {"libnccl", LIBRARY("NCCL")},
    {"libnvshmem", LIBRARY("NVSHMEM")}, {"libnvinfer", LIBRARY("TensorRT")},
    {"libtorch", LIBRARY("PyTorch")}, {"libc10", LIBRARY("PyTorch")},
    {"libtensorflow", LIBRARY("TensorFlow")}, {"libonnxruntime", LIBRARY("ONNX Runtime")},
    {"libopencv_", LIBRARY("OpenCV")}, {"libkokkos", LIBRARY("Kokkos")},
    {"libmpi", LIBRARY("MPI")}, {"libopen-pal", LIBRARY("MPI")}, {"mca_", LIBRARY("MPI")},
    {"libucp", LIBRARY("UCX")}, {"libuct", LIBRARY("UCX")},
    {"__triton_launcher", LIBRARY("Triton")}, {"cuda_utils.", LIBRARY("Triton")},
    {0},
};

/* What the path of any other module holds, if the distribution or Python brought it. */
static const struct rule module_folders[] = {
    {"/lib/x86_64-linux-gnu/", SYSTEM}, {"/lib/aarch64-linux-gnu/", SYSTEM},
    {"/usr/lib64/", SYSTEM}, {"/lib-dynload/", SYSTEM},
    {0},
};

/* How a function's name starts. */
static const struct rule functions[] = {
    {"libcudart_static_", CUDA}, {"__cudart", CUDA}, {"cudart::", CUDA}, {"__cuda", CUDA},
    {"__device_stub_", CUDA}, {"__wrapper__device_stub_", CUDA}, {"__sti____cuda", CUDA},
    {"__nv_", CUDA},
    {"std::", SYSTEM}, {"__gnu_cxx::", SYSTEM}, {"cuda::std::", SYSTEM}, {"cuda::__", SYSTEM},
    {"__libc_", SYSTEM}, {"__pthread_", SYSTEM}, {"pybind11::", SYSTEM}, {PLT_SYMBOL, SYSTEM},
    {"thrust::", LIBRARY("Thrust")}, {"cub::", LIBRARY("CUB")}, {"cutlass::", LIBRARY("CUTLASS")},
    {"Kokkos::", LIBRARY("Kokkos")}, {"at::", LIBRARY("PyTorch")}, {"c10::", LIBRARY("PyTorch")},
    {"torch::", LIBRARY("PyTorch")}, {"libcublas", LIBRARY("cuBLAS")},
    {0},
};

/* What a native source file's path holds. */
static const struct rule files[] = {
    {"include/thrust/", LIBRARY("Thrust")}, {"cccl/thrust/", LIBRARY("Thrust")},
    {"/thrust/thrust/", LIBRARY("Thrust")}, {"include/cub/", LIBRARY("CUB")},
    {"cccl/cub/", LIBRARY("CUB")}, {"/cub/cub/", LIBRARY("CUB")},
    {"include/cccl/", SYSTEM}, {"include/cuda/", SYSTEM}, {"include/c++/", SYSTEM},
    {"/cuda_runtime.h", CUDA}, {"/cuda_runtime_api.h", CUDA}, {"include/crt/", CUDA},
    {".stub.c", CUDA}, {"/tmpxft_", CUDA}, {"/usr/include/", SYSTEM},
    {0},
};

/* The whole name of a folder in site-packages. */
static const struct rule packages[] = {
    {"torch", LIBRARY("PyTorch")}, {"jax", LIBRARY("JAX")}, {"jaxlib", LIBRARY("JAX")},
    {"jax_plugins", LIBRARY("JAX")}, {"cupy", LIBRARY("CuPy")}, {"cupyx", LIBRARY("CuPy")},
    {"cupy_backends", LIBRARY("CuPy")}, {"triton", LIBRARY("Triton")},
    {"tensorflow", LIBRARY("TensorFlow")}, {"numpy", LIBRARY("NumPy")},
    {"numba", LIBRARY("Numba")}, {"numba_cuda", LIBRARY("Numba")},
    {"cuda", LIBRARY("CUDA Python")}, {"nvidia", CUDA},
    {0},
};

/* What the path of a script outside site-packages holds. */
static const struct rule scripts[] = {
    {"/torchinductor_", LIBRARY("PyTorch")}, {"<eval_with_key>", LIBRARY("PyTorch")},
    {"/lib/python3", SYSTEM}, {"/lib64/python3", SYSTEM}, {"<frozen ", SYSTEM},
    {"/__autograph_generated_", LIBRARY("TensorFlow")},
    {"<attrs generated ", SYSTEM}, {"<decorator-gen-", SYSTEM},
    {"<string>", {OWNER_PACKAGE}}, /* generated code, or all of `python -c` */
    {0},
};
/* clang-format on */

static gboolean holds(const char *subject, const char *text) {
    return strstr(subject, text) != NULL;
}

static gboolean equals(const char *subject, const char *text) {
    return strcmp(subject, text) == 0;
}

/* OWNER_USER if no rule applies. */
static struct origin apply(const struct rule *rule, const char *subject,
                           gboolean (*matches)(const char *, const char *)) {
    while (rule->text && !(subject && matches(subject, rule->text)))
        rule++;
    return rule->origin;
}

static struct origin origin_of_package(const char *path) {
    const char *folder = strstr(path, "/site-packages/");
    folder = folder ? folder : strstr(path, "/dist-packages/");
    if (!folder)
        return (struct origin){OWNER_USER};
    folder += strlen("/site-packages/");
    g_autofree char *name = g_strndup(folder, strcspn(folder, "/."));
    struct origin known = apply(packages, name, equals);
    return known.owner ? known : (struct origin){OWNER_PACKAGE, g_intern_string(name)};
}

struct origin origin_of_module(const char *path) {
    const char *name = basename(path);
    struct origin origin = apply(modules, name, g_str_has_prefix);
    if (g_str_equal(name, "python"))
        origin.owner = OWNER_SYSTEM;
    origin = origin.owner ? origin : origin_of_package(path);
    return origin.owner ? origin : apply(module_folders, path, holds);
}

/* The runtime has no line numbers, unlike a helper of the user's with a name like cudaCheck. */
static gboolean is_api_function(const char *function, const char *file) {
    return !file && g_str_has_prefix(function, "cuda") && g_ascii_isupper(function[strlen("cuda")]);
}

struct origin origin_of_native_code(const char *function, const char *file) {
    if (function && is_api_function(function, file))
        return (struct origin)CUDA;
    if (function && g_str_equal(function, "_start"))
        return (struct origin)SYSTEM;
    struct origin origin = apply(functions, function, g_str_has_prefix);
    if (!origin.owner)
        origin = apply(files, file, holds);
    if (!origin.owner && file && origin_of_package(file).owner == OWNER_LIBRARY)
        origin = origin_of_package(file);
    return origin;
}

/* PyTorch Geometric writes a module for each kind of layer into a temporary file. */
static gboolean is_generated_layer(const char *file) {
    return file && (strstr(file, "_propagate_") || strstr(file, "_edge_updater_")) &&
           g_regex_match_simple("_[A-Z]\\w*_(propagate|edge_updater)_\\w{8}\\.py$", file,
                                G_REGEX_RAW, 0);
}

struct origin origin_of_script(const char *file) {
    if (is_generated_layer(file))
        return (struct origin){OWNER_PACKAGE, g_intern_static_string("torch_geometric")};
    struct origin origin = origin_of_package(file ? file : "");
    /* torch.profiler cuts site-packages off the front of a path. */
    if (!origin.owner && file && strchr(file, '/')) {
        g_autofree char *folder = g_strndup(file, strcspn(file, "/"));
        origin = apply(packages, folder, equals);
    }
    return origin.owner ? origin : apply(scripts, file, holds);
}
