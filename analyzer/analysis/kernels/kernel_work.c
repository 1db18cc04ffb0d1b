#include "analysis/kernels/kernel_work.h"

#include "analysis/lookups.h"

#define MAX_LAUNCH_DEPTH 8 /* CUDA's own frames, and then the launcher's */

/* These ship as binaries, and many of their kernels' names do not say whose they are. */
static const char *const nvidia_modules[] = {"libcublas",   "libcudnn",    "libcufft",
                                             "libcurand",   "libcusolver", "libcusparse",
                                             "libcutensor", "libnpp",      "libnvjpeg"};

static bool is_nvidia_module(const char *path) {
    for (size_t i = 0; i < G_N_ELEMENTS(nvidia_modules); i++)
        if (g_str_has_prefix(basename(path), nvidia_modules[i]))
            return true;
    return false;
}

enum kernel_maker kernel_maker_of(const struct model *model, uint32_t op, enum kernel_maker named) {
    uint32_t stack = op_stack(model, op);
    return named == MAKER_UNKNOWN && stack != MODEL_NONE &&
                   model_has_module_within(model, model_stack(model, stack)->native,
                                           MAX_LAUNCH_DEPTH, is_nvidia_module)
               ? MAKER_NVIDIA
               : named;
}

static void add_makers_from_stacks(const struct model *model, struct kernel_kind *kinds) {
    g_autofree bool *is_asked = g_new0(bool, model->strings->len);
    for (uint32_t op = 0; op < model->ops.count; op++) {
        string_id name = model_op_detail(model, op)->name;
        if (model->ops.kind[op] != OP_KERNEL || is_asked[name])
            continue;
        kinds[name].maker = kernel_maker_of(model, op, kinds[name].maker);
        is_asked[name] = true;
    }
}

struct kernel_work *kernel_work_new(const struct model *model) {
    struct kernel_work *work = g_new0(struct kernel_work, 1);
    work->kinds = kernel_kinds_new(model);
    add_makers_from_stacks(model, work->kinds);
    work->products = products_new(model, work->kinds);
    for (uint32_t op = 0; op < model->ops.count; op++) {
        if (model->ops.kind[op] != OP_KERNEL)
            continue;
        int64_t *class_ns = &work->class_ns[kernel_work_kind(work, model, op).class];
        *class_ns = model_add_ns(*class_ns, model_op_ns(model, op));
        work->total_ns = model_add_ns(work->total_ns, model_op_ns(model, op));
    }
    return work;
}

void kernel_work_free(struct kernel_work *work) {
    if (!work)
        return;
    products_free(work->products);
    g_free(work->kinds);
    g_free(work);
}
