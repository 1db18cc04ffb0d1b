#include "findings/pricing.h"

#include "findings/inquiry.h"
#include "model/units.h"

#define WARNING_SHARE 0.02
#define LEAST_WARNING_NS 500000
#define LEAST_MENTION_NS 50000

/* Only the costliest are replayed, the same number for any size so that time stays linear. */
#define MOST_PRICED 12

struct pricing {
    struct diagnosis *diagnosis;
    GPtrArray *priced; /* struct finding */
    int64_t baseline_ns, warning_ns, mention_ns;
    diagnosis_progress progress;
    void *progress_data;
    guint replay_count;
};

static int64_t replay(struct pricing *pricing, const GPtrArray *fixes) {
    double done = pricing->replay_count++ / (pricing->priced->len + 2.0);
    if (pricing->progress)
        pricing->progress(0.5 + 0.5 * MIN(done, 1), pricing->progress_data);
    return replay_end_ns(pricing->diagnosis->graph, fixes);
}

/* Times that contradict the rules can make the unedited replay longer than the run was. */
static int64_t saving_with(struct pricing *pricing, const GPtrArray *fixes) {
    const struct model *model = pricing->diagnosis->model;
    int64_t saving_ns = pricing->baseline_ns - replay(pricing, fixes);
    return CLAMP(saving_ns, 0, model->end_ns - model->start_ns);
}

static int64_t saving_alone(struct pricing *pricing, const struct finding *finding) {
    g_autoptr(GPtrArray) fixes = g_ptr_array_new();
    g_ptr_array_add(fixes, finding->edits);
    return saving_with(pricing, fixes);
}

/* With the fixes of all the findings that are still warnings, but for one. */
static int64_t saving_together(struct pricing *pricing, const struct finding *left_out) {
    g_autoptr(GPtrArray) fixes = g_ptr_array_new();
    const struct finding *last = NULL;
    for (guint i = 0; i < pricing->priced->len; i++) {
        const struct finding *finding = g_ptr_array_index(pricing->priced, i);
        if (finding != left_out && finding->severity == SEVERITY_WARNING)
            g_ptr_array_add(fixes, (last = finding)->edits);
    }
    if (fixes->len < 2)
        return last ? last->saving_ns : 0;
    return saving_with(pricing, fixes);
}

static int by_cost(gconstpointer a, gconstpointer b) {
    const struct finding *left = *(struct finding *const *)a, *right = *(struct finding *const *)b;
    return (left->cost_ns < right->cost_ns) - (left->cost_ns > right->cost_ns);
}

/*
 * A fix gains at most about its cost, or a few microseconds an instance. A cause that another hides
 * has no cost yet, so its rule gives the cost that it would have.
 */
static void choose(struct pricing *pricing) {
    GPtrArray *findings = pricing->diagnosis->findings;
    for (guint i = 0; i < findings->len; i++) {
        struct finding *finding = g_ptr_array_index(findings, i);
        int64_t at_stake_ns = finding->cost_ns + 10000 * (int64_t)finding->count;
        if (finding->edits->len && (at_stake_ns >= pricing->mention_ns || finding->stalls_steps))
            g_ptr_array_add(pricing->priced, finding);
    }
    g_ptr_array_sort(pricing->priced, by_cost);
    if (pricing->priced->len > MOST_PRICED)
        g_ptr_array_set_size(pricing->priced, MOST_PRICED);
}

static int64_t warning_ns_of(const struct pricing *pricing, const struct finding *finding) {
    return MAX(pricing->warning_ns,
               (int64_t)(finding->least_share * (double)pricing->diagnosis->working_ns));
}

static bool is_worth_alone(const struct pricing *pricing, const struct finding *finding) {
    return finding->stalls_steps ||
           (finding->saving_ns >= pricing->warning_ns && !finding->is_last_resort);
}

/*
 * Causes can hide each other, so that each alone saves nothing. Those that add nothing to the rest
 * are left out one at a time, since of two that make up for each other one must stay.
 */
static void settle_warnings(struct pricing *pricing) {
    int64_t together_ns = saving_together(pricing, NULL);
    guint warning_count = 0;
    for (guint i = pricing->priced->len; i-- > 0;) {
        struct finding *finding = g_ptr_array_index(pricing->priced, i);
        if (finding->severity == SEVERITY_WARNING && !is_worth_alone(pricing, finding)) {
            int64_t without_ns =
                together_ns < pricing->warning_ns ? 0 : saving_together(pricing, finding);
            if (together_ns - without_ns < warning_ns_of(pricing, finding)) {
                finding->severity = SEVERITY_INFO;
                together_ns = without_ns;
            }
        }
        warning_count += finding->severity == SEVERITY_WARNING;
    }
    if (!warning_count)
        return;
    pricing->diagnosis->combined_saving_ns =
        together_ns ? together_ns : saving_together(pricing, NULL);
    for (guint i = 0; warning_count > 1 && i < pricing->priced->len; i++) {
        struct finding *finding = g_ptr_array_index(pricing->priced, i);
        if (finding->severity == SEVERITY_WARNING)
            finding->saving_with_others_ns =
                MAX(pricing->diagnosis->combined_saving_ns - saving_together(pricing, finding), 0);
    }
}

static bool is_worth_mention(const struct pricing *pricing, struct finding *finding) {
    if (!finding->edits->len)
        return true;
    if (finding->saving_ns != MODEL_UNKNOWN_NS)
        return finding->severity != SEVERITY_INFO ||
               (finding->saving_ns >= pricing->mention_ns &&
                finding->saving_ns < warning_ns_of(pricing, finding));
    if (!finding->stalls_steps)
        finding->severity = SEVERITY_INFO;
    g_array_set_size(finding->edits, 0);
    return finding->stalls_steps || finding->cost_ns >= pricing->warning_ns;
}

/* Its rule doubts that the fix applies, so the figure must not pass for a prediction. */
static void make_conditional(struct finding *finding) {
    g_autofree char *fix = finding->fix;
    finding->fix = g_strdup_printf("%s The gain would be at most %s.", fix,
                                   units_duration(finding->saving_ns).text);
    finding->saving_ns = MODEL_UNKNOWN_NS;
    g_array_set_size(finding->edits, 0);
}

void pricing_run(struct diagnosis *diagnosis, diagnosis_progress progress, void *progress_data) {
    g_autoptr(GPtrArray) priced = g_ptr_array_new();
    struct pricing pricing = {
        diagnosis,
        priced,
        .warning_ns =
            MAX((int64_t)(WARNING_SHARE * (double)diagnosis->working_ns), LEAST_WARNING_NS),
        .mention_ns =
            MAX((int64_t)(INQUIRY_MENTION_SHARE * (double)diagnosis->working_ns), LEAST_MENTION_NS),
        .progress = progress,
        .progress_data = progress_data};
    choose(&pricing);
    if (priced->len)
        pricing.baseline_ns = replay(&pricing, NULL);
    for (guint i = 0; i < priced->len; i++) {
        struct finding *finding = g_ptr_array_index(priced, i);
        finding->saving_ns = saving_alone(&pricing, finding);
        if (finding->severity == SEVERITY_INFO && finding->saving_ns >= pricing.warning_ns)
            make_conditional(finding);
    }
    settle_warnings(&pricing);
    for (guint i = diagnosis->findings->len; i-- > 0;)
        if (!is_worth_mention(&pricing, g_ptr_array_index(diagnosis->findings, i)))
            g_ptr_array_remove_index(diagnosis->findings, i);
}
