#include "findings/verdict.h"

#include "base/units.h"
#include "findings/policy.h"

/* With two thirds of the run in host code, CUDA is not the place to look. */
#define HOST_BOUND_SHARE 0.67

/* Of the run after start-up, for the findings of one kind together. */
static double cost_share(const struct diagnosis *diagnosis, const char *id) {
    int64_t cost_ns = 0;
    POINTERS_EACH(const struct finding, finding, diagnosis->findings)
        cost_ns += g_str_equal(finding->type->id, id) ? finding->cost_ns : 0;
    return units_share(cost_ns, diagnosis->working_ns);
}

bool verdict_is_worth_having(const struct diagnosis *diagnosis, const struct finding *finding) {
    return finding->severity == SEVERITY_INFO && finding->saving_ns >= MIN_WARNING_NS &&
           units_share(finding->saving_ns, diagnosis->working_ns) >= WARNING_SHARE;
}

int64_t verdict_minor_saving_ns(const struct diagnosis *diagnosis) {
    int64_t largest_ns = 0;
    POINTERS_EACH(const struct finding, finding, diagnosis->findings)
        if (verdict_is_worth_having(diagnosis, finding))
            largest_ns = MAX(largest_ns, finding->saving_ns);
    return largest_ns;
}

bool verdict_awaits_check(const struct diagnosis *diagnosis) {
    POINTERS_EACH(const struct finding, finding, diagnosis->findings)
        if (finding->awaits_check)
            return true;
    return false;
}

enum verdict verdict_of(const struct diagnosis *diagnosis, bool has_all_gpu_work) {
    const struct model *model = diagnosis->model;
    for (uint32_t i = 0; i < diagnosis->findings->len; i++)
        if (((const struct finding *)diagnosis->findings->pdata[i])->severity != SEVERITY_INFO)
            return VERDICT_PROBLEMS;
    if (verdict_awaits_check(diagnosis))
        return VERDICT_AWAITS_CHECK;
    if (verdict_minor_saving_ns(diagnosis))
        return VERDICT_MINOR_SAVING;
    if (!(model->features & MODEL_HAS_GPU_TIMING))
        return VERDICT_GPU_UNTIMED;
    if (model->start_ns && model->orphans->len > model->ops.count / 2)
        return VERDICT_LAUNCHED_EARLIER;
    if (!has_all_gpu_work)
        return VERDICT_PARTLY_RECORDED;
    int64_t unexplained_ns = diagnosis->path.part_ns[PATH_UNEXPLAINED];
    if (units_share(unexplained_ns, diagnosis->working_ns) > VERDICT_NOTABLE_SHARE)
        return VERDICT_UNEXPLAINED;
    if (cost_share(diagnosis, "host-bound") >= HOST_BOUND_SHARE)
        return VERDICT_HOST_BOUND;
    return cost_share(diagnosis, "slow-start") >= 1 ? VERDICT_SLOW_START : VERDICT_HEALTHY;
}

bool verdict_is_hidden(const struct diagnosis *diagnosis, const struct finding *finding) {
    int64_t alone_ns = MAX(finding->saving_ns, 0), joint_ns = finding->saving_with_others_ns;
    /* A warning that saves next to nothing alone is one only for what it adds to the others. */
    bool is_slight = units_share(alone_ns, diagnosis->working_ns) < MENTION_SHARE;
    return joint_ns > alone_ns + alone_ns / 2 &&
           (is_slight ? joint_ns >= MIN_WARNING_NS
                      : units_share(joint_ns, diagnosis->working_ns) >= VERDICT_NOTABLE_SHARE);
}

bool verdict_is_small(const struct finding *finding) {
    return finding->severity == SEVERITY_INFO && finding->type->severity != SEVERITY_INFO &&
           finding->saving_ns != MODEL_UNKNOWN_NS;
}
