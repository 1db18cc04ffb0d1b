#include "output/text/wording.h"

#include "base/units.h"
#include "findings/policy.h"
#include "output/text/finding_text.h"

/* Of a saving, the part that lies in warm steps. */
#define ONE_OFF_MAX_SHARE 0.2
#define ALL_STEADY_MIN_SHARE 0.8

bool wording_is_one_off(int64_t saving_ns, int64_t steady_ns) {
    return units_share(steady_ns, saving_ns) < ONE_OFF_MAX_SHARE;
}

static char *saving_text(const struct result *result, int64_t saving_ns, int64_t steady_ns) {
    if (!result->steps.is_main)
        return finding_text_saving(saving_ns, result->totals.wall_ns, result->totals.working_ns);
    double steady_share = units_share(steady_ns, saving_ns);
    if (wording_is_one_off(saving_ns, steady_ns))
        return g_strdup_printf("%s once", units_duration(saving_ns).text);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s a step (%s)",
                    units_duration(result_per_step_ns(result, steady_ns)).text,
                    units_percent(units_share(steady_ns, result->steps.span_ns)).text);
    if (steady_share < ALL_STEADY_MIN_SHARE)
        g_string_append_printf(text, ", and %s in all", units_duration(saving_ns).text);
    return g_string_free(text, false);
}

static char *worth_text(const struct result *result, const struct result_finding *finding) {
    if (finding->severity == SEVERITY_ERROR)
        return g_strdup("Error");
    if (finding->is_hidden) {
        g_autofree char *joint = saving_text(result, finding->saving_with_others_ns,
                                             finding->steady_saving_with_others_ns);
        return g_strconcat("With the other fixes, would save ", joint, NULL);
    }
    if (finding->saving_ns <= 0)
        return g_strdup(finding->severity == SEVERITY_WARNING ? "Warning" : NULL);
    g_autofree char *saving = saving_text(result, finding->saving_ns, finding->steady_saving_ns);
    return g_strconcat("Would save ", saving, NULL);
}

char *wording_headline(const struct result *result, const struct result_finding *finding) {
    const char *headline = finding->headline ? finding->headline : finding->type->title;
    g_autofree char *worth = worth_text(result, finding);
    return worth ? g_strconcat(worth, ": ", headline, NULL) : g_strdup(headline);
}

char *wording_place(const struct result_finding *finding) {
    const struct site *site = finding->site;
    const char *name = finding->example.call;
    if (!site)
        return g_strdup(name);
    if (site->source_text)
        return g_strdup_printf("%s  %s", site->label, site->source_text);
    name = site->entry ? site->entry : name;
    return name ? g_strdup_printf("%s, calling %s", site->label, name) : g_strdup(site->label);
}

/*
 * Beside the name of a call, a native frame says little, and a mere note needs no more. But the
 * user's one line may stand for all that a package does.
 */
char *wording_via(const struct result_finding *finding) {
    const struct site *via = finding->via;
    if (g_str_equal(finding->id, "stream-race"))
        return NULL; /* it is the earlier line, which the detail names */
    if (!via || (finding->example.call &&
                 (via->frame.module || (finding->severity == SEVERITY_INFO &&
                                        origin_of_script(via->frame.file).owner != OWNER_PACKAGE))))
        return NULL;
    g_autofree char *call = g_strconcat(".", via->frame.function, "(", NULL);
    if (via->frame.function && finding->site && finding->site->source_text &&
        strstr(finding->site->source_text, call) &&
        origin_of_script(via->frame.file).owner == OWNER_LIBRARY)
        return NULL; /* the user's line shows as much */
    return via->frame.line && via->frame.function
               ? g_strdup_printf("via %s %s", via->label, via->frame.function)
               : g_strconcat("via ", via->label, NULL);
}

char *wording_hidden(const struct result *result, const struct result_finding *finding) {
    if (!finding->is_hidden)
        return NULL;
    g_autofree char *alone =
        finding->saving_ns <= 0 ? g_strdup("nothing")
        : result->steps.is_main ? saving_text(result, finding->saving_ns, finding->steady_saving_ns)
                                : g_strdup(units_duration(finding->saving_ns).text);
    return g_strdup_printf("Another cause hides it: this fix alone would save %s.", alone);
}

char *wording_together(const struct result *result) {
    size_t priced_count = 0;
    ARRAY_EACH(const struct result_finding, finding, result->findings)
        priced_count +=
            finding->severity != SEVERITY_INFO && finding->saving_ns != MODEL_UNKNOWN_NS;
    if (priced_count < 2 || result->combined_saving_ns <= 0)
        return NULL;
    g_autofree char *saving =
        saving_text(result, result->combined_saving_ns, result->steps.combined_saving_ns);
    return g_strdup_printf("All these fixes together would save %s.", saving);
}

char *wording_verdict(const struct result *result) {
    static const char *const texts[] = {
        [VERDICT_GPU_UNTIMED] =
            "Nothing worth fixing in the calls. What happened on the GPU is unknown.",
        [VERDICT_LAUNCHED_EARLIER] = "Too little is known to judge this part: most of its GPU work "
                                     "was launched before it. Start the window earlier.",
        [VERDICT_PARTLY_RECORDED] = "Nothing worth fixing in the part that was recorded.",
        [VERDICT_AWAITS_CHECK] = "No certain problem, but there may be a large one that the trace "
                                 "cannot settle. The first note says what to check.",
        [VERDICT_HOST_BOUND] =
            "Nothing worth fixing in how CUDA is used: the time goes to host code.",
        [VERDICT_SLOW_START] = "Nothing worth fixing in the work itself, but getting started takes "
                               "longer than it does.",
        [VERDICT_HEALTHY] = "Nothing worth fixing.",
    };
    if (result->is_empty)
        return NULL;
    if (result->verdict == VERDICT_UNEXPLAINED)
        return g_strdup_printf("Nothing worth fixing was found, but %s of the run is unexplained.",
                               units_duration(result->totals.unexplained_ns).text);
    ARRAY_EACH(const struct result_finding, note, result->findings) {
        if (result->verdict != VERDICT_MINOR_SAVING || !result->steps.is_main ||
            note->saving_ns != result->minor_saving_ns)
            continue;
        g_autofree char *saving = saving_text(result, note->saving_ns, note->steady_saving_ns);
        return g_strdup_printf("No large problem, but a fix below would save %s.", saving);
    }
    if (result->verdict == VERDICT_MINOR_SAVING)
        return g_strdup_printf("No large problem, but a fix below would save %s.",
                               units_duration(result->minor_saving_ns).text);
    return g_strdup(texts[result->verdict]);
}

bool wording_verdict_is_good(const struct result *result) {
    return result->verdict == VERDICT_HEALTHY || result->verdict == VERDICT_GPU_UNTIMED ||
           result->verdict == VERDICT_PARTLY_RECORDED;
}

char *wording_evidence(const struct result *result) {
    const int64_t *part_ns = result->path_ns;
    int64_t working_ns = result->totals.working_ns;
    if (result->is_empty || working_ns <= 0 ||
        (result->verdict != VERDICT_HEALTHY && result->verdict != VERDICT_SLOW_START))
        return NULL;
    int64_t gpu_ns = part_ns[PATH_KERNELS] + part_ns[PATH_COPIES] + part_ns[PATH_NCCL];
    int64_t least_ns = MAX(MIN_WARNING_NS, (int64_t)(WARNING_SHARE * (double)working_ns));
    if (result->steps.is_main)
        return g_strdup_printf("No known fix would save as much as %s a step%s.",
                               units_duration(result_per_step_ns(result, least_ns)).text,
                               result->host.samples ? "" : ", but host code was not sampled");
    return g_strdup_printf(
        "Of the %s after start-up, the run waited %s for the GPU's work and %s "
        "for host code%s. No known fix would save as much as %s.",
        units_duration(working_ns).text, units_percent(units_share(gpu_ns, working_ns)).text,
        units_percent(units_share(part_ns[PATH_HOST], working_ns)).text,
        result->host.samples ? "" : ", which was not sampled", units_duration(least_ns).text);
}
