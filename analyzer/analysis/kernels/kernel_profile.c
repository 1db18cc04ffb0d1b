#include "analysis/kernels/kernel_profile.h"

#include "analysis/kernels/kernel_work.h"
#include "analysis/lookups.h"
#include "base/order.h"
#include "cuda/calls.h"
#include "model/accesses.h"

/* Shares of the peak rate. Streaming kernels reach 80 to 95% of it. */
#define LIMITING_SHARE 0.6
#define PARTLY_LIMITING_SHARE 0.3

#define TOLERATED_SHARE 0.1 /* of a kernel's time, on a worse basis than the one shown */

struct tally {
    struct kernel_profile profile;
    int64_t basis_ns[TRAFFIC_BASIS_COUNT];
    bool has_unknown_reach;
};

uint64_t kernel_given_bytes(const struct model *model, uint32_t op) {
    const struct model_access_list *list = model_op_accesses(model, op);
    if (list->flags & (ACCESSES_ARE_PARTIAL | ACCESSES_ARE_INDIRECT))
        return 0;
    uint64_t bytes = 0;
    FOR_EACH_ACCESS(access, model, list) {
        const struct model_buffer *buffer = model_buffer(model, access->buffer);
        const struct model_access *first = model_access(model, list->first);
        while (first->buffer != access->buffer)
            first++;
        if (buffer->flags & BUFFER_IS_CARVED)
            return 0;
        bytes += first == access && !memory_is_host(buffer->kind) ? buffer->bytes : 0;
    }
    return bytes;
}

/* The most that one pass could move; 0 if unknown. */
static uint64_t reach_bytes(const struct model *model, const struct allocations *allocations,
                            uint32_t op) {
    const struct model_access_list *list = model_op_accesses(model, op);
    uint32_t call = model->ops.call[op];
    if (stack_has_script(model, op_stack(model, op)))
        return 0; /* Python's frameworks allocate pools, whose size says nothing of one kernel */
    if (list->count && !(list->flags & ACCESSES_ARE_INDIRECT))
        return kernel_given_bytes(model, op);
    /* A stream-ordered free may be called before the kernel starts, but not before its launch. */
    int64_t launch_ns = call == MODEL_NONE ? model->ops.start_ns[op] : model->calls.start_ns[call];
    return allocations_reachable_bytes(allocations, model_op_device(model, op), launch_ns);
}

static void add_launch(struct tally *tally, const struct model *model,
                       const struct allocations *allocations, const struct traffic *traffic,
                       uint32_t op) {
    struct kernel_profile *profile = &tally->profile;
    int64_t op_ns = model_op_ns(model, op);
    if (!profile->count || op_ns > model_op_ns(model, profile->longest_op))
        profile->longest_op = op;
    profile->count++;
    profile->total_ns += op_ns;

    uint64_t bytes = tally->has_unknown_reach ? 0 : reach_bytes(model, allocations, op);
    tally->has_unknown_reach = !bytes;
    profile->one_pass_bytes += (double)bytes;
    if (traffic) {
        profile->read_bytes += traffic->ops[op].read_bytes;
        profile->written_bytes += traffic->ops[op].written_bytes;
        tally->basis_ns[traffic->ops[op].basis] += op_ns;
    }
}

static enum memory_verdict judge(const struct kernel_profile *profile) {
    if (profile->peak_bytes_per_s <= 0)
        return MEMORY_VERDICT_UNKNOWN;
    double share = profile->bytes_per_s / profile->peak_bytes_per_s;
    if (share >= LIMITING_SHARE)
        return MEMORY_VERDICT_LIMITING;
    /* Its part may be small only because the kernels beside it took the rest. */
    if (profile->basis == TRAFFIC_SHARED)
        return MEMORY_VERDICT_UNKNOWN;
    return share >= PARTLY_LIMITING_SHARE ? MEMORY_VERDICT_PARTLY : MEMORY_VERDICT_NOT_LIMITING;
}

static void settle_traffic(struct tally *tally) {
    struct kernel_profile *profile = &tally->profile;
    const int64_t *basis_ns = tally->basis_ns;
    double total_ns = (double)profile->total_ns;
    double sampled_ns = (double)(basis_ns[TRAFFIC_MEASURED] + basis_ns[TRAFFIC_ESTIMATED] +
                                 basis_ns[TRAFFIC_SHARED]);
    if (sampled_ns <= 0)
        return;
    if ((double)basis_ns[TRAFFIC_SHARED] > TOLERATED_SHARE * total_ns)
        profile->basis = TRAFFIC_SHARED;
    else if ((double)basis_ns[TRAFFIC_MEASURED] < (1 - TOLERATED_SHARE) * total_ns)
        profile->basis = TRAFFIC_ESTIMATED;
    else
        profile->basis = TRAFFIC_MEASURED;
    profile->read_bytes *= total_ns / sampled_ns;
    profile->written_bytes *= total_ns / sampled_ns;
    profile->bytes_per_s = (profile->read_bytes + profile->written_bytes) * 1e9 / total_ns;
    profile->verdict = judge(profile);
}

static void settle(struct tally *tally, const struct model *model) {
    struct kernel_profile *profile = &tally->profile;
    const struct op_detail *detail = model_op_detail(model, profile->longest_op);
    const struct record_device *device =
        model_device(model, model_op_device(model, profile->longest_op));
    profile->name = detail->name;
    profile->occupancy = occupancy_of(device, detail);
    profile->peak_bytes_per_s = traffic_peak_bytes_per_s(device);
    profile->maker = kernel_maker_of(model, profile->longest_op,
                                     kernel_kind_of(model_string(model, detail->name)).maker);
    /* A library's kernel is known not to be one plain pass, or to work on part of a pool. */
    if (tally->has_unknown_reach || profile->maker != MAKER_UNKNOWN)
        profile->one_pass_bytes = 0;
    if (profile->total_ns > 0)
        profile->one_pass_bytes_per_s = profile->one_pass_bytes * 1e9 / (double)profile->total_ns;
    settle_traffic(tally);
}

ORDER_BY_FIELD(by_total_time, struct kernel_profile, total_ns, -1)

GArray *kernel_profiles_new(const struct model *model, const struct allocations *allocations) {
    struct traffic *traffic = traffic_new(model);
    g_autoptr(GArray) tallies = g_array_new(FALSE, TRUE, sizeof(struct tally));
    g_autofree guint *row_of_name = g_new0(guint, model->strings->len); /* index plus one */
    for (uint32_t op = 0; op < model->ops.count; op++) {
        if (model->ops.kind[op] != OP_KERNEL)
            continue;
        guint *row = &row_of_name[model_op_detail(model, op)->name];
        if (!*row)
            *row = g_array_set_size(tallies, tallies->len + 1)->len;
        add_launch(&g_array_index(tallies, struct tally, *row - 1), model, allocations, traffic,
                   op);
    }
    traffic_free(traffic);

    GArray *profiles = g_array_sized_new(FALSE, FALSE, sizeof(struct kernel_profile), tallies->len);
    ARRAY_EACH(struct tally, tally, tallies) {
        settle(tally, model);
        g_array_append_val(profiles, tally->profile);
    }
    g_array_sort(profiles, by_total_time);
    return profiles;
}

const char *memory_verdict_name(enum memory_verdict verdict) {
    static const char *const names[] = {
        [MEMORY_VERDICT_NOT_LIMITING] = "no",
        [MEMORY_VERDICT_PARTLY] = "partly",
        [MEMORY_VERDICT_LIMITING] = "yes",
    };
    return names[verdict];
}

double kernel_profile_passes(const struct kernel_profile *profile) {
    return profile->one_pass_bytes_per_s > 0
               ? profile->peak_bytes_per_s / profile->one_pass_bytes_per_s
               : 0;
}
