/* What sort of work a run's kernels did: each one's class, and the products that they ran. */
#pragma once

#include "analysis/kernels/products.h"

struct kernel_work {
    struct kernel_kind *kinds; /* by string_id */
    struct products *products;
    int64_t total_ns, class_ns[KERNEL_CLASS_COUNT];
};

struct kernel_work *kernel_work_new(const struct model *model);
void kernel_work_free(struct kernel_work *work);

/* Who made the kernel: whom its name gives, or else the library that launched it. */
enum kernel_maker kernel_maker_of(const struct model *model, uint32_t op, enum kernel_maker named);

/* Anything but a kernel is of no class and no maker. */
static inline struct kernel_kind kernel_work_kind(const struct kernel_work *work,
                                                  const struct model *model, uint32_t op) {
    return model->ops.kind[op] == OP_KERNEL ? work->kinds[model_op_detail(model, op)->name]
                                            : (struct kernel_kind){0};
}
