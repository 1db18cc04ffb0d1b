#include "findings/shared/host/causes.h"

static const struct compiler {
    const char *name, *does, *fix;
    const char *script; /* as in struct advice */
} compilers[] = {
    {"Triton", "compiles",
     "Each new value of a tl.constexpr argument is a new kernel. Pass what changes as a plain "
     "argument, or round it up to a few sizes."},
    {"Triton's autotuner", "tunes",
     "Each new value of the autotuner's key is tuned anew. Take what changes out of the key, or "
     "round it up to a few sizes."},
    {"torch.compile", "compiles",
     "Run with TORCH_LOGS=recompiles to see which guard fails. Mark a dimension that changes with "
     "torch._dynamo.mark_dynamic, and pass changing numbers as tensors."},
    {"XLA", "traces and compiles",
     "Each new shape, static argument or function object is compiled anew. Pad inputs to a few "
     "sizes, and call jax.jit once, outside the loop. JAX_EXPLAIN_CACHE_MISSES=1 says which it "
     "is."},
    {"cuDNN", "plans",
     "cuDNN's attention builds a plan for each new length. Call "
     "torch.backends.cuda.enable_cudnn_sdp(False). That chooses other kernels, so rounding may "
     "differ.",
     "attention"},
    {"cuDNN", "plans",
     "cuDNN builds a plan for each new shape. Pad inputs to a few sizes. In PyTorch, for attention "
     "call torch.backends.cuda.enable_cudnn_sdp(False), and for convolutions leave "
     "torch.backends.cudnn.benchmark off; both choose other kernels, so rounding may differ."},
    {"cuFFT", "plans", "Make one plan for each size, and keep it."},
    {NULL, "compiles",
     "Compile each source once and keep the result. Pass what changes as arguments, not as text."},
};

static void describe(struct finding *finding, const struct facts *facts,
                     const struct host_cause *cause) {
    const struct compiler *compiler = compilers;
    while (compiler->name &&
           (!g_str_equal(compiler->name, cause->name) ||
            (compiler->script && !passes_script(facts, cause->stack, compiler->script))))
        compiler++;
    bool is_rare = finding->count < MIN_RECOMPILATIONS && !model_is_part(facts->model);
    add_headline(finding, "%s %s %sin the warm loop", cause->name, compiler->does,
                 is_rare ? "" : "again and again ");
    add_host_time(finding, cause);
    if (!facts->model->health.begins_in_loop)
        add_detail(finding, " What it did before the loop and in the first step is not counted.");
    add_fix(finding, "%s", compiler->fix);
}

static void find(const struct facts *facts, struct findings *found) {
    report_host_causes(facts, found, HOST_COMPILE, MIN_RECOMPILATIONS, describe);
}

const struct finding_type recompile_finding = {
    .id = "recompile",
    .title = "A warm loop compiles again",
    .severity = SEVERITY_WARNING,
    .confidence = MEASURED,
    .meaning =
        "After the loop's first step, Triton, torch.compile, XLA, CuPy or NVRTC compiled, or "
        "cuDNN or cuFFT planned or tuned, three times or more. The first compilation belongs "
        "to slow-start.",
    .remedy = "Keep shapes and compile-time constants to a few values, and keep plans and compiled "
              "code for the next use.",
    .needs = MODEL_HAS_HOST_SAMPLES,
    .find = find,
};
