/* Adds up each cause over the windows, and judges the sums against the whole run. */
#include "base/order.h"
#include "findings/policy.h"
#include "result/windows/merge/merge.h"
#include "result/windows/merge/restate.h"

/* What a finding saves in the warm steps of one loop. */
struct loop_saving {
    int64_t alone_ns, with_others_ns;
};

struct draft {
    guint number;
    struct result_finding sum; /* its text is the telling window's, and not yet the result's */
    struct finding grounds;
    char *when;               /* the telling window */
    struct told_figures told; /* that window's */
    int64_t weight_ns;        /* how much that window had of it */
    guint window_count, last_window_plus_one;
    int64_t working_ns;           /* of the windows that have it */
    int64_t warned_ns;            /* of those in which it is a warning */
    int64_t worth_ns;             /* alone or beside the other fixes, whichever is more */
    int64_t added_ns, as_note_ns; /* to the windows' combined savings; and left out of them */
    int64_t at_stake_ns;
    bool was_warning, stalls_steps;
};

struct findings_state {
    GArray *drafts;
    GArray *loop_savings; /* by draft and loop */
    int64_t combined_ns;
    bool tells_set_up;
    int64_t verdict_ns[VERDICT_HEALTHY + 1]; /* the working time of the windows with each */
};

/* 0 for another cause. A line may differ between windows where samples or a ranking chose it. */
static int likeness(const struct draft *draft, const struct result_finding *one,
                    const struct finding *grounds, const struct site *site) {
    if (draft->sum.type != one->type)
        return 0;
    const struct site *known = draft->sum.site;
    bool is_same_line = known == site || (known && site && known->label == site->label &&
                                          known->frame.file == site->frame.file);
    bool is_same_function = known && site && known->frame.function == site->frame.function;
    bool is_of_run = one->type->severity == SEVERITY_INFO;
    bool reads_alike = headlines_are_alike(draft->sum.headline, one->headline);
    const struct site *via = draft->sum.via;
    if (is_same_line && reads_alike && via && one->via && !g_str_equal(via->label, one->via->label))
        return 2;
    if (is_same_line)
        return reads_alike ? 3 : grounds->is_of_host && is_of_run ? 0 : 2;
    return reads_alike && (is_of_run || (grounds->is_of_host && is_same_function));
}

static struct draft *draft_for(struct merge *merge, GArray *drafts,
                               const struct result_finding *one, const struct finding *grounds,
                               int least_likeness) {
    const struct site *site = merge_site(merge, one->site);
    ARRAY_EACH(struct draft, draft, drafts)
        if (draft->last_window_plus_one <= merge->window_count &&
            likeness(draft, one, grounds, site) >= least_likeness)
            return draft;
    if (least_likeness > 1)
        return NULL;
    g_array_append_vals(drafts, &(struct draft){drafts->len}, 1);
    return &g_array_index(drafts, struct draft, drafts->len - 1);
}

static void clear_text(struct draft *draft) {
    g_free(draft->sum.headline);
    g_free(draft->sum.detail);
    g_free(draft->sum.fix);
    g_free(draft->when);
}

static void tell_from(struct merge *merge, struct draft *draft, const struct window *window,
                      const struct result_finding *from) {
    clear_text(draft);
    draft->when = merge_describe_window(window);
    draft->told =
        (struct told_figures){from->count, from->cost_ns, window->result->totals.working_ns};
    struct result_finding *into = &draft->sum;
    *into = *from;
    into->id = from->type->id;
    into->headline = g_strdup(from->headline);
    into->detail = g_strdup(from->detail);
    into->fix = g_strdup(from->fix);
    into->site = merge_site(merge, from->site);
    into->via = merge_site(merge, from->via);
    into->can_be_replayed = false;
    into->example = (struct result_example){
        from->example.start_ns, merge_text(merge, from->example.call),
        merge_text(merge, from->example.operation), merge_text(merge, from->example.waited_for),
        .events = {MODEL_NONE, MODEL_NONE, MODEL_NONE}};
}

static struct loop_saving *saving_in_loop(struct merge *merge, struct findings_state *state,
                                          const struct draft *draft,
                                          const struct result_steps *loop) {
    g_autofree char *name = loop->count ? result_loop_name(loop) : g_strdup("");
    return MERGE_ROW(merge, state->loop_savings, loop_saving, "%u %s", draft->number, name);
}

static void add_finding(struct merge *merge, struct findings_state *state, struct draft *draft,
                        const struct window *window, guint index) {
    const struct result_finding *from = RESULT_AT(window->result->findings, result_finding, index);
    const struct finding *grounds = RESULT_AT(window->grounds, finding, index);
    struct result_finding before = draft->sum, *into = &draft->sum;
    if (!draft->window_count)
        before.cost_ns = before.saving_ns = MODEL_UNKNOWN_NS;
    int64_t weight_ns = MAX(MAX(from->saving_ns, from->saving_with_others_ns), 0) ?: from->cost_ns;
    /* The first failure often causes the rest. */
    if (!draft->window_count || from->severity < before.severity ||
        (from->severity == before.severity && from->severity != SEVERITY_ERROR &&
         weight_ns > draft->weight_ns)) {
        tell_from(merge, draft, window, from);
        draft->weight_ns = weight_ns;
        draft->grounds = *grounds;
    }
    into->count = before.count + from->count;
    into->cost_ns = merge_sum(before.cost_ns, from->cost_ns);
    into->saving_ns = merge_sum(before.saving_ns, from->saving_ns);
    into->loading_ns = before.loading_ns + from->loading_ns;

    int64_t alone_ns = MAX(from->saving_ns, 0), joint_ns = from->saving_with_others_ns;
    bool is_warning = from->severity == SEVERITY_WARNING;
    struct loop_saving *steady = saving_in_loop(merge, state, draft, &window->result->steps);
    steady->alone_ns += MAX(from->steady_saving_ns, 0);
    steady->with_others_ns += MAX(joint_ns == MODEL_UNKNOWN_NS ? from->steady_saving_ns
                                                               : from->steady_saving_with_others_ns,
                                  0);
    draft->window_count++;
    draft->last_window_plus_one = merge->window_count + 1;
    draft->working_ns += window->result->totals.working_ns;
    draft->worth_ns += MAX(alone_ns, joint_ns);
    draft->added_ns += !is_warning ? 0 : joint_ns == MODEL_UNKNOWN_NS ? alone_ns : joint_ns;
    draft->as_note_ns += is_warning ? 0 : alone_ns;
    draft->at_stake_ns += grounds->at_stake_ns;
    draft->was_warning |= is_warning;
    draft->warned_ns += is_warning ? window->result->totals.working_ns : 0;
    draft->stalls_steps |= grounds->stalls_steps;
}

static void add_findings(struct merge *merge, void *data, const struct window *window) {
    struct findings_state *state = data;
    const GArray *findings = window->result->findings;
    state->drafts = state->drafts ?: g_array_new(false, true, sizeof(struct draft));
    g_autofree bool *is_added = g_new0(bool, findings->len);
    for (int least_likeness = 3; least_likeness; least_likeness--) {
        for (guint i = 0; i < findings->len; i++) {
            struct draft *draft =
                is_added[i]
                    ? NULL
                    : draft_for(merge, state->drafts, RESULT_AT(findings, result_finding, i),
                                RESULT_AT(window->grounds, finding, i), least_likeness);
            if (draft)
                add_finding(merge, state, draft, window, i);
            is_added[i] |= draft != NULL;
        }
    }
    state->combined_ns += MAX(window->result->combined_saving_ns, 0);
    state->tells_set_up |= window->tells_set_up;
    state->verdict_ns[window->result->verdict] += window->result->totals.working_ns;
}

static bool is_worth_a_note(const struct draft *draft, const struct facts *run) {
    const struct result_finding *sum = &draft->sum;
    if (sum->saving_ns != MODEL_UNKNOWN_NS)
        return sum->saving_ns >= policy_mention_ns(run);
    const struct finding *grounds = &draft->grounds;
    if (grounds->describes_run)
        return 2 * draft->working_ns >= run->working_ns;
    return !grounds->least_share || facts_share(run, sum->cost_ns) >= grounds->least_share;
}

/*
 * A window prices a fix beside the others only if that makes it a warning. So where it gains most
 * beside them, its sum lacks the windows that fell just short, and the median window decides.
 */
static bool is_worth_a_warning(const struct draft *draft, const struct facts *run,
                               int64_t warning_ns) {
    bool needs_others = draft->worth_ns / 2 > draft->sum.saving_ns;
    return draft->stalls_steps || draft->worth_ns >= warning_ns ||
           (needs_others && draft->warned_ns > run->working_ns / 2 &&
            draft->worth_ns > warning_ns / 2);
}

/* Sets the severity, and returns whether it is worth reporting. */
static bool settle(struct draft *draft, const struct facts *run, int64_t warning_ns) {
    struct finding *grounds = &draft->grounds;
    grounds->at_stake_ns = draft->at_stake_ns;
    grounds->stalls_steps = draft->stalls_steps;
    if (draft->sum.saving_ns != MODEL_UNKNOWN_NS)
        grounds->adds_little = !draft->was_warning || !is_worth_a_warning(draft, run, warning_ns);
    draft->sum.severity = MAX(draft->sum.severity, policy_severity(run, grounds));
    return draft->sum.count >= grounds->least_count &&
           (draft->sum.severity != SEVERITY_INFO || is_worth_a_note(draft, run));
}

static void settle_all(const struct result *result, const struct findings_state *state,
                       const struct facts *run) {
    struct judged_run judged = {result->totals.working_ns, result->steps.total_ns,
                                result->path_ns[PATH_SETUP], state->tells_set_up};
    ARRAY_EACH(struct draft, draft, state->drafts) {
        if (settle(draft, run, policy_warning_in_ns(judged, &draft->grounds, draft->sum.is_set_up)))
            continue;
        draft->sum.severity = SEVERITY_INFO;
        draft->window_count = 0;
    }
}

static bool is_priced_warning(const struct draft *draft) {
    return draft->sum.severity == SEVERITY_WARNING && draft->sum.saving_ns >= 0;
}

static guint count_priced_warnings(const struct findings_state *state) {
    guint count = 0;
    ARRAY_EACH(const struct draft, draft, state->drafts)
        count += is_priced_warning(draft);
    return count;
}

static int by_importance(const void *left, const void *right) {
    const struct draft *a = left, *b = right;
    struct finding one = a->grounds, other = b->grounds;
    one.statement = a->sum.statement;
    other.statement = b->sum.statement;
    return policy_compare(&one, &other);
}

static void keep(struct merge *merge, const struct draft *draft) {
    struct result_finding kept = draft->sum;
    struct restatement restatement = {
        draft->told,         {kept.count, kept.cost_ns, merge->result->totals.working_ns},
        draft->when,         draft->window_count,
        merge->window_count,
    };
    g_autofree char *headline = restate_headline(&restatement, kept.headline);
    g_autofree char *detail = restate_detail(&restatement, kept.detail, kept.fix);
    kept.headline = (char *)merge_text(merge, headline);
    kept.detail = (char *)merge_text(merge, detail);
    kept.fix = (char *)merge_text(merge, kept.fix);
    g_array_append_val(merge->result->findings, kept);
}

static void combine(struct result *result, const struct findings_state *state) {
    int64_t combined_ns = state->combined_ns, largest_ns = MODEL_UNKNOWN_NS;
    guint priced_count = count_priced_warnings(state);
    ARRAY_EACH(const struct draft, draft, state->drafts) {
        bool counts = is_priced_warning(draft);
        combined_ns += counts ? draft->as_note_ns : -draft->added_ns;
        largest_ns = counts ? MAX(largest_ns, draft->sum.saving_ns) : largest_ns;
    }
    result->combined_saving_ns = priced_count > 1 ? MAX(combined_ns, largest_ns) : largest_ns;
    ARRAY_EACH(struct draft, draft, state->drafts)
        draft->sum.saving_with_others_ns = priced_count > 1 && is_priced_warning(draft)
                                               ? draft->added_ns + draft->as_note_ns
                                               : MODEL_UNKNOWN_NS;
}

static void share_savings(struct merge *merge, struct findings_state *state) {
    struct result *result = merge->result;
    struct result_steps *steps = &result->steps;
    ARRAY_EACH(struct draft, draft, state->drafts) {
        const struct loop_saving *steady = saving_in_loop(merge, state, draft, steps);
        struct result_finding *sum = &draft->sum;
        sum->steady_saving_ns =
            steps->count ? MIN(steady->alone_ns, sum->saving_ns) : MODEL_UNKNOWN_NS;
        sum->steady_saving_with_others_ns =
            steps->count ? MIN(steady->with_others_ns, sum->saving_with_others_ns)
                         : MODEL_UNKNOWN_NS;
    }
    if (steps->count)
        steps->combined_saving_ns =
            MIN(MAX(steps->combined_saving_ns, 0), result->combined_saving_ns);
}

/* Where no finding speaks, the claim of the windows with most of the time stands, if it may. */
static enum verdict verdict_of_run(const struct result *result, const struct diagnosis *summed,
                                   const int64_t *verdict_ns) {
    if (result->findings->len &&
        RESULT_AT(result->findings, result_finding, 0)->severity != SEVERITY_INFO)
        return VERDICT_PROBLEMS;
    if (verdict_awaits_check(summed))
        return VERDICT_AWAITS_CHECK;
    if (result->minor_saving_ns)
        return VERDICT_MINOR_SAVING;
    if (!result->health.gpu_timing)
        return VERDICT_GPU_UNTIMED;
    if (!result->health.has_all_gpu_work)
        return VERDICT_PARTLY_RECORDED;
    if (units_share(result->totals.unexplained_ns, result->totals.working_ns) >
        VERDICT_NOTABLE_SHARE)
        return VERDICT_UNEXPLAINED;
    int64_t start_ns = 0;
    ARRAY_EACH(const struct result_finding, finding, result->findings)
        start_ns += g_str_equal(finding->id, "slow-start") ? finding->cost_ns : 0;
    enum verdict most = VERDICT_HEALTHY;
    for (enum verdict each = VERDICT_UNEXPLAINED + 1; each < VERDICT_HEALTHY; each++)
        if (each != VERDICT_SLOW_START && verdict_ns[each] > verdict_ns[most])
            most = each;
    return most == VERDICT_HEALTHY && start_ns && start_ns >= result->totals.working_ns
               ? VERDICT_SLOW_START
               : most;
}

static void finish_findings(struct merge *merge, void *data) {
    struct findings_state *state = data;
    struct result *result = merge->result;
    const struct facts run = {&(struct model){0}, .working_ns = result->totals.working_ns};
    settle_all(result, state, &run);
    /* What a lone warning gained beside fixes that are now notes does not count. */
    if (count_priced_warnings(state) == 1) {
        ARRAY_EACH(struct draft, draft, state->drafts)
            draft->worth_ns = draft->sum.saving_ns;
        settle_all(result, state, &run);
    }
    combine(result, state);
    share_savings(merge, state);
    g_array_sort(state->drafts, by_importance);

    /* The verdict's own functions judge the sums, as if a diagnosis had found them. */
    g_autoptr(GPtrArray) sums = g_ptr_array_new();
    const struct diagnosis summed = {.working_ns = run.working_ns, .findings = sums};
    ARRAY_EACH(struct draft, draft, state->drafts) {
        struct finding *sum = &draft->grounds;
        sum->statement = draft->sum.statement;
        draft->sum.is_hidden = verdict_is_hidden(&summed, sum);
        draft->sum.is_small = verdict_is_small(sum);
        draft->sum.is_worth_having = verdict_is_worth_having(&summed, sum);
        if (draft->window_count) {
            keep(merge, draft);
            g_ptr_array_add(sums, sum);
        }
        clear_text(draft);
    }
    result->minor_saving_ns = verdict_minor_saving_ns(&summed);
    result->verdict = verdict_of_run(result, &summed, state->verdict_ns);
    g_array_unref(state->drafts);
}

const struct merger findings_merger = {sizeof(struct findings_state), add_findings,
                                       finish_findings};
