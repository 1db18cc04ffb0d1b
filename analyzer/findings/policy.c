#include "findings/policy.h"

#include "base/order.h"
#include "findings/adjustments.h"

/* Shares are of the run after start-up. */
#define UNPRICED_WARNING_SHARE 0.05 /* higher, since a fix gains only part of the time at stake */
#define ORDINARY_WARNING_SHARE 0.1  /* every loop has some latency and host code */
#define HOST_WARNING_SHARE 0.05     /* host time is known from samples, and varies between runs */
#define POLLED_EDITS 64             /* enough to tell where most of a finding's calls lie */
#define MAX_WARM_UP_FACTOR 4 /* a loop that is a smaller part of the run may not be its point */
#define MIN_MENTION_NS 50000 /* as MIN_WARNING_NS, for a note */

/* Where two rules explain one wait, the more specific cause owns it. No chain may form a circle. */
static const struct {
    const char *owner, *yielder;
} precedence[] = {
    {"pageable-copy", "readback"},         /* with pinned memory the copy would not wait */
    {"pageable-copy", "implicit-sync"},    /* the copy left the free nothing to wait for */
    {"allocation-churn", "implicit-sync"}, /* the free empties a cache, which is then refilled */
    {"device-sync", "readback"},           /* the wait is too wide, rather than too early */
    {"single-stream", "readback"},         /* the wait is for other threads' kernels */
    {"capture-escape", "stream-race"},     /* the work was never meant for that stream */
};

/* These fixes remove whole calls, so whatever else is wrong with such a call does not matter. */
static const char *const call_removers[] = {"blocking-io", "recompile", NULL};

/* One rule's results. */
struct findings {
    const struct facts *facts;
    const struct finding_type *type;
    GPtrArray *all;   /* struct finding; NULL until the rule runs */
    bool *is_claimed; /* by call; NULL until it claims one */
    const struct findings *owners[G_N_ELEMENTS(precedence)];
    guint owner_count;
};

static void finding_free(gpointer data) {
    struct finding *finding = data;
    g_free(finding->headline);
    g_free(finding->detail);
    g_free(finding->fix);
    g_array_unref(finding->edits);
    g_free(finding);
}

struct finding *findings_add(struct findings *found, uint32_t call, uint64_t count,
                             int64_t cost_ns) {
    const struct finding_type *type = found->type;
    struct finding *finding = g_new(struct finding, 1);
    *finding = (struct finding){
        .type = type,
        .confidence = type->needs & ~found->facts->model->features ? INFERRED : type->confidence,
        .count = (int64_t)count,
        .cost_ns = cost_ns,
        .saving_ns = MODEL_UNKNOWN_NS,
        .saving_with_others_ns = MODEL_UNKNOWN_NS,
        .site = facts_site(found->facts, call),
        .example = {call, MODEL_NONE, MODEL_NONE},
        .edits = ARRAY_NEW(struct replay_edit),
    };
    g_ptr_array_add(found->all, finding);
    return finding;
}

void findings_claim(struct findings *found, uint32_t call) {
    if (!found->is_claimed)
        found->is_claimed = g_new0(bool, found->facts->model->calls.count);
    found->is_claimed[call] = true;
}

bool findings_have_claimed(const struct findings *found, uint32_t call) {
    return found->is_claimed && found->is_claimed[call];
}

bool wait_is_taken(const struct findings *found, uint32_t call) {
    for (guint i = 0; i < found->owner_count; i++)
        if (findings_have_claimed(found->owners[i], call))
            return true;
    return false;
}

/* Runs the rule once, after those that it yields to. */
static const struct findings *run_rule(struct findings *found, struct findings *all, size_t count) {
    if (found->all)
        return found;
    found->all = g_ptr_array_new_with_free_func(finding_free);
    for (size_t row = 0; row < G_N_ELEMENTS(precedence); row++)
        for (size_t i = 0; i < count && g_str_equal(precedence[row].yielder, found->type->id); i++)
            if (g_str_equal(precedence[row].owner, all[i].type->id))
                found->owners[found->owner_count++] = run_rule(&all[i], all, count);
    if (found->type->find)
        found->type->find(found->facts, found);
    fold_lesser_findings(found->facts, found->all);
    return found;
}

/* The replay keeps the host's pauses as they were, but one that waits for a clock would grow. */
static void allow_for_pace(const struct facts *facts, struct finding *finding) {
    if (!facts->pace_ns || !finding->edits->len || finding->stalls_steps ||
        steps_at(facts->steps, finding_example_ns(facts->model, finding)) == MODEL_NONE)
        return;
    add_detail(finding,
               " The loop keeps to a period of %s, as if a clock paced it. If so, a fix frees time "
               "in each step but does not shorten the run.",
               units_duration(facts->pace_ns).text);
    finding->may_not_apply = true;
}

static int by_id(const void *a, const void *b) {
    return g_strcmp0(((const struct findings *)a)->type->id,
                     ((const struct findings *)b)->type->id);
}

static void drop_findings_on_removed_calls(GPtrArray *findings, const struct findings *remover) {
    for (guint i = findings->len; i-- > 0;) {
        const struct finding *finding = findings->pdata[i];
        if (!finding->is_of_host && finding->type->severity != SEVERITY_ERROR &&
            finding->example.call != MODEL_NONE &&
            findings_have_claimed(remover, finding->example.call))
            g_ptr_array_remove_index(findings, i);
    }
}

/* Nobody can change how an autotuner times its trials. */
static bool is_compilers_own(const struct facts *facts, const struct finding *finding) {
    static const char *const about_compiling[] = {"jit", "lazy-load", NULL};
    if (!facts->path->preparing || finding->is_of_host ||
        finding->type->severity == SEVERITY_ERROR ||
        g_strv_contains(about_compiling, finding->type->id))
        return false;
    guint count = 0;
    ARRAY_EACH(const struct replay_edit, edit, finding->edits) {
        int64_t time_ns = facts->model->calls.start_ns[edit->call];
        count += critical_path_preparing_ns(facts->path, time_ns, time_ns + 1) > 0;
    }
    return count > finding->edits->len / 2;
}

GPtrArray *policy_run_rules(const struct facts *facts, const struct finding_type *const *types,
                            size_t count) {
    g_autofree struct findings *all = g_new(struct findings, count);
    for (size_t i = 0; i < count; i++)
        all[i] = (struct findings){facts, types[i]};
    qsort(all, count, sizeof *all, by_id); /* so that the order of `types` breaks no tie */
    for (size_t i = 0; i < count; i++)
        run_rule(&all[i], all, count);
    GPtrArray *findings = g_ptr_array_new_with_free_func(finding_free);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_extend_and_steal(findings, all[i].all);
    for (size_t i = 0; i < count; i++) {
        if (g_strv_contains(call_removers, all[i].type->id))
            drop_findings_on_removed_calls(findings, &all[i]);
        g_free(all[i].is_claimed);
    }
    for (guint i = findings->len; i-- > 0;)
        if (is_compilers_own(facts, findings->pdata[i]))
            g_ptr_array_remove_index(findings, i);
    for (guint i = 0; i < findings->len; i++) {
        background_allow_for(facts, findings->pdata[i]);
        allow_for_pace(facts, findings->pdata[i]);
    }
    return findings;
}

enum severity policy_severity(const struct facts *facts, const struct finding *finding) {
    bool risks_little = finding->is_unpriced && !finding->stalls_steps &&
                        facts_share(facts, finding->at_stake_ns) < UNPRICED_WARNING_SHARE;
    return risks_little || finding->is_ordinary || finding->may_not_apply || finding->adds_little
               ? SEVERITY_INFO
               : finding->type->severity;
}

double policy_warning_share(const struct finding *finding) {
    if (finding->saves_only_latency || finding->is_any_programs || finding->is_hard_to_get ||
        finding->is_matter_of_degree)
        return ORDINARY_WARNING_SHARE;
    return finding->is_of_host ? HOST_WARNING_SHARE : WARNING_SHARE;
}

bool policy_is_set_up(const struct model *model, const struct critical_path *path,
                      const struct finding *finding) {
    const GArray *edits = finding->edits;
    if (!edits || !edits->len) {
        int64_t time_ns = finding_example_ns(model, finding);
        return time_ns != MODEL_UNKNOWN_NS && critical_path_is_outside_loop(path, time_ns);
    }
    /* The worst instance is often in the first step, so some of all are asked. */
    int balance = 0;
    for (guint i = 0; i < edits->len; i += edits->len / POLLED_EDITS + 1) {
        uint32_t call = g_array_index(edits, struct replay_edit, i).call;
        balance += critical_path_is_outside_loop(path, model->calls.start_ns[call]) ? 1 : -1;
    }
    return balance > 0;
}

/* What a saving is measured against: a Python program's set-up counts only for its own causes. */
static int64_t judged_run_ns(struct judged_run run, const struct finding *finding, bool is_set_up) {
    if (!finding || !run.tells_set_up)
        return run.working_ns;
    if (is_set_up)
        return run.working_ns + (finding->is_of_host ? 0 : run.set_up_ns);
    return CLAMP(run.loop_ns, run.working_ns / MAX_WARM_UP_FACTOR, run.working_ns);
}

int64_t policy_warning_in_ns(struct judged_run run, const struct finding *finding, bool is_set_up) {
    double share = finding ? policy_warning_share(finding) : WARNING_SHARE;
    return MAX(MIN_WARNING_NS, (int64_t)(share * (double)judged_run_ns(run, finding, is_set_up)));
}

int64_t policy_warning_ns(const struct facts *facts, const struct finding *finding) {
    const struct critical_path *path = facts->path;
    struct judged_run run = {facts->working_ns, facts->steps->total_ns, path->part_ns[PATH_SETUP],
                             critical_path_tells_set_up(path)};
    return policy_warning_in_ns(
        run, finding, finding && run.tells_set_up && policy_is_set_up(facts->model, path, finding));
}

int64_t policy_mention_ns(const struct facts *facts) {
    return MAX(MIN_MENTION_NS, (int64_t)(MENTION_SHARE * (double)facts->working_ns));
}

/* Settles one finding, and returns whether it is worth reporting. */
static bool settle(const struct facts *facts, struct finding *finding) {
    bool was_not_replayed = finding->edits->len && finding->saving_ns == MODEL_UNKNOWN_NS;
    if (was_not_replayed)
        finding_cannot_price(finding, 0);
    finding->severity = policy_severity(facts, finding);
    if (was_not_replayed)
        return finding->stalls_steps || finding->cost_ns >= policy_warning_ns(facts, NULL);
    /* A change that may break the results is not worth a word for a small gain. */
    if (finding->may_not_apply && finding->assumption && finding->edits->len &&
        finding->saving_ns < policy_warning_ns(facts, NULL))
        return false;
    if (finding->may_not_apply && finding->saving_ns >= policy_warning_ns(facts, NULL)) {
        finding->awaits_check = finding->assumption && finding->confidence == ASSUMED &&
                                facts_share(facts, finding->saving_ns) >= ORDINARY_WARNING_SHARE;
        /* The figure must not pass for a prediction. */
        add_fix(finding, " The gain would be at most %s.", units_duration(finding->saving_ns).text);
        finding->saving_ns = MODEL_UNKNOWN_NS;
        g_array_set_size(finding->edits, 0);
    }
    /* The replay keeps each collective as long as it was, but an earlier rank waits longer. */
    if (finding->severity == SEVERITY_WARNING && finding->saving_ns > 0 &&
        facts->path->part_ns[PATH_NCCL] + facts->path->part_ns[PATH_MPI])
        add_fix(finding, " The time is gained only if the slowest rank gains it too.");
    /* A note with a large saving is one whose time the warnings' fixes gain anyway. */
    return !finding->edits->len || finding->severity != SEVERITY_INFO ||
           (finding->saving_ns >= policy_mention_ns(facts) &&
            finding->saving_ns < policy_warning_ns(facts, finding));
}

/* Some are priced at their best, as a hot spot is at no time at all, which few fixes come near. */
static int64_t likely_gain_ns(const struct finding *finding) {
    if (finding->lowers_precision) /* many programs cannot take it, so safe fixes come first */
        return finding->saving_ns / 5;
    return finding->is_any_programs || finding->is_hard_to_get ? finding->saving_ns / 3
                                                               : finding->saving_ns;
}

/* A saving is stronger evidence than a cost, and an unknown one is the least integer. */
int policy_compare(const struct finding *left, const struct finding *right) {
    if (left->severity != right->severity)
        return left->severity < right->severity ? -1 : 1;
    if (left->awaits_check != right->awaits_check)
        return left->awaits_check ? -1 : 1;
    if (likely_gain_ns(left) != likely_gain_ns(right))
        return likely_gain_ns(left) > likely_gain_ns(right) ? -1 : 1;
    if (left->severity == SEVERITY_ERROR) /* the first failure often causes the rest */
        return ORDER_COMPARE(left->example.call, right->example.call);
    return ORDER_COMPARE(right->saving_with_others_ns, left->saving_with_others_ns)
               ?: ORDER_COMPARE(right->cost_ns, left->cost_ns);
}

static int by_importance(gconstpointer a, gconstpointer b) {
    return policy_compare(*(struct finding *const *)a, *(struct finding *const *)b);
}

/* That the host is the limit is no news beside warnings that say why. */
static void drop_explained_verdict(GPtrArray *findings) {
    int64_t explained_ns = 0;
    POINTERS_EACH(const struct finding, finding, findings)
        if ((finding->is_of_host || g_str_equal(finding->type->id, "launch-bound")) &&
            finding->severity == SEVERITY_WARNING)
            explained_ns += finding->cost_ns;
    for (guint i = findings->len; i-- > 0;) {
        const struct finding *finding = findings->pdata[i];
        if (g_str_equal(finding->type->id, "host-bound") && explained_ns > finding->cost_ns / 2)
            g_ptr_array_remove_index(findings, i);
    }
}

void policy_settle(const struct facts *facts, GPtrArray *findings) {
    for (guint i = findings->len; i-- > 0;)
        if (!settle(facts, findings->pdata[i]))
            g_ptr_array_remove_index(findings, i);
    drop_explained_verdict(findings);
    g_ptr_array_sort(findings, by_importance);
}
