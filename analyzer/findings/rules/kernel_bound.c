#include <string.h>

#include "analysis/memory/migrations.h"
#include "base/order.h"
#include "findings/kernel_text.h"
#include "findings/rule.h"

#define MIN_KERNELS_SHARE 0.35 /* of the run: over a third, so that the host can be a limit too */
#define RUNNER_UP_SHARE 0.05   /* a smaller kernel is not worth naming */
#define NOTED_HIDDEN_SHARE 0.1 /* or the shares seem to contradict that of the GPU's work */
#define LEADING_SHARE 0.15     /* a smaller kernel is not where to begin */
#define MAX_RUNNERS_UP 2       /* keeps the detail short */

/* Python's first steps take far longer than the rest, so there only the warm ones count. */
static bool judges_step(const struct facts *facts) {
    return critical_path_tells_set_up(facts->path) &&
           2 * facts->steps->total_ns >= facts->working_ns;
}

static int64_t judged_ns(const struct facts *facts) {
    return judges_step(facts) ? facts->steps->total_ns : facts->working_ns;
}

static bool is_judged(const struct facts *facts, uint32_t op) {
    const struct model *model = facts->model;
    uint32_t call = model->ops.call[op];
    return !judges_step(facts) || call == MODEL_NONE ||
           !critical_path_is_outside_loop(facts->path, model->calls.start_ns[call]);
}

/* Each kernel's time on the critical path, by name, less waits for pages and for other ranks. */
static int64_t *find_path_times(const struct facts *facts, const struct migrations *migrations,
                                int64_t *total_ns) {
    const struct model *model = facts->model;
    const uint8_t *is_on_path = facts->path->op_is_on_path;
    int64_t *path_ns = g_new0(int64_t, model->strings->len);
    int64_t reached_ns = INT64_MIN;
    guint next_stall = 0;
    for (uint32_t op = 0; op < model->ops.count; op++) {
        int64_t stall_ns = 0;
        if (next_stall < migrations->launches->len &&
            g_array_index(migrations->launches, struct stalled_launch, next_stall).op == op)
            stall_ns =
                g_array_index(migrations->launches, struct stalled_launch, next_stall++).stall_ns;
        if (model->ops.kind[op] != OP_KERNEL || !is_on_path[op] || !is_judged(facts, op) ||
            graph_demand(facts->graph, op)->awaits_ranks)
            continue;
        int64_t from_ns = MAX(model->ops.start_ns[op], reached_ns);
        int64_t own_ns = MAX(model->ops.end_ns[op] - from_ns - stall_ns, 0);
        reached_ns = MAX(reached_ns, model->ops.end_ns[op]);
        path_ns[model_op_detail(model, op)->name] += own_ns;
        *total_ns += own_ns;
    }
    return path_ns;
}

static bool kernels_dominate(const struct facts *facts, int64_t kernels_ns) {
    /* Host code has a verdict of its own, and both can hold. */
    static const enum path_part rivals[] = {PATH_CALLS, PATH_COPIES, PATH_LATENCY,
                                            PATH_NCCL,  PATH_MPI,    PATH_UNEXPLAINED};
    for (size_t i = 0; i < G_N_ELEMENTS(rivals); i++)
        if (facts->path->part_ns[rivals[i]] > kernels_ns)
            return false;
    return units_share(kernels_ns, judged_ns(facts)) >= MIN_KERNELS_SHARE;
}

static int by_path_time(gconstpointer a, gconstpointer b, gpointer data) {
    const int64_t *path_ns = data;
    int64_t left_ns = path_ns[((const struct kernel_profile *)a)->name];
    int64_t right_ns = path_ns[((const struct kernel_profile *)b)->name];
    return ORDER_COMPARE(right_ns, left_ns);
}

/* What ncu's -k matches: the function's own name, with no scope, template or parameters. */
static char *ncu_name(const struct facts *facts, string_id kernel) {
    const char *short_name = symbols_kernel_short_name(facts->symbols, kernel);
    size_t end = strcspn(short_name, "<(");
    size_t start = end;
    while (start > 0 && (g_ascii_isalnum(short_name[start - 1]) || short_name[start - 1] == '_'))
        start--;
    return start < end ? g_strndup(short_name + start, end - start) : g_strdup("KERNEL");
}

/* Whether other instances or overloads of the function ran too. */
static bool has_namesakes(const struct facts *facts, const GArray *profiles, const char *function) {
    guint count = 0;
    ARRAY_EACH(const struct kernel_profile, profile, profiles) {
        g_autofree char *other = ncu_name(facts, profile->name);
        count += g_str_equal(other, function);
    }
    return count > 1;
}

/* The product that the kernel spent most time on, or NULL. */
static const struct product_group *top_product(const struct facts *facts, string_id kernel) {
    const struct product_group *top = NULL;
    ARRAY_EACH(const struct product_group, group, facts->kernels->products->groups)
        if (group->kernel == kernel && (!top || group->total_ns > top->total_ns))
            top = group;
    return top;
}

static char *describe(const struct facts *facts, const GArray *profiles, const int64_t *path_ns) {
    const struct kernel_profile *profile = &g_array_index(profiles, struct kernel_profile, 0);
    GString *text = g_string_new(NULL);
    const struct product_group *product = top_product(facts, profile->name);
    if (product) {
        g_string_append(text, "Its costliest product, ");
        kernel_text_product(text, product);
        g_string_append(text, ". ");
    }
    kernel_text_shape(text, facts->model, profile);
    kernel_text_traffic(text, facts->model, profile);
    for (guint i = 1; i < MIN(profiles->len, 1 + MAX_RUNNERS_UP); i++) {
        g_autofree char *name = kernel_text_name(facts->symbols, profile[i].name);
        double share = units_share(path_ns[profile[i].name], judged_ns(facts));
        if (share >= RUNNER_UP_SHARE)
            g_string_append_printf(text, "%s %s, with %s. ", i == 1 ? "Next comes" : "Then", name,
                                   units_percent(share).text);
    }
    if (!text->len)
        g_string_append_printf(text, "A launch takes %s on average.",
                               units_duration(profile->total_ns / (int64_t)profile->count).text);
    return g_strchomp(g_string_free(text, FALSE));
}

/* The kernel's longest launch from the stack that puts most of it on the critical path. */
static uint32_t choose_example(const struct facts *facts, const struct kernel_profile *kernel) {
    const struct model *model = facts->model;
    struct launches {
        int64_t total_ns;
        uint32_t longest_op;
    };
    g_autofree struct launches *by_stack = g_new0(struct launches, model->stacks->len + 1);
    const struct launches *top = NULL;
    for (uint32_t op = 0; op < model->ops.count; op++) {
        if (!facts->path->op_is_on_path[op] || model->ops.call[op] == MODEL_NONE ||
            model_op_detail(model, op)->name != kernel->name)
            continue;
        struct launches *launches = &by_stack[model->calls.stack[model->ops.call[op]] + 1];
        if (!launches->total_ns ||
            model_op_ns(model, op) > model_op_ns(model, launches->longest_op))
            launches->longest_op = op;
        launches->total_ns += model_op_ns(model, op);
        top = !top || launches->total_ns > top->total_ns ? launches : top;
    }
    return top ? top->longest_op : kernel->longest_op;
}

static uint64_t count_launches_at(const struct facts *facts, const struct site *site,
                                  string_id kernel) {
    const struct model *model = facts->model;
    uint64_t count = 0;
    for (uint32_t op = 0; op < model->ops.count; op++)
        count += model_op_detail(model, op)->name == kernel &&
                 facts_site(facts, model->ops.call[op]) == site;
    return count;
}

/* Nsight Compute helps only with code that the user can change. */
static void advise(struct finding *finding, const struct facts *facts, const GArray *profiles) {
    const struct kernel_profile *top = &g_array_index(profiles, struct kernel_profile, 0);
    if (model_op_detail(facts->model, top->longest_op)->is_debug) {
        add_fix(finding, "Build it without -G before you look further.");
        return;
    }
    if (top->maker != MAKER_UNKNOWN) {
        add_fix(finding, "The kernel is %s, so change what it is given: %s.",
                top->maker == MAKER_NVIDIA ? "NVIDIA's own" : "the framework's",
                top->occupancy.grid_too_small ? "a larger batch would fill the GPU"
                                              : "less work, or a narrower type");
        return;
    }
    if (top->occupancy.grid_too_small)
        add_fix(finding, "Split its work over more blocks, or run more of it at once. ");
    g_autofree char *function = ncu_name(facts, top->name);
    const char *mangled = model_string(facts->model, top->name);
    bool is_by_mangled_name = g_regex_match_simple("^_Z\\w+\\z", mangled, G_REGEX_RAW, 0) &&
                              has_namesakes(facts, profiles, function);
    add_fix(finding,
            "To see inside the kernel, put `ncu --set full %s-k %s -c 1` in front of the program's "
            "command.",
            is_by_mangled_name ? "--kernel-name-base mangled " : "",
            is_by_mangled_name ? mangled : function);
}

static int64_t judged_kernels_ns(const struct facts *facts) {
    const struct model *model = facts->model;
    int64_t total_ns = 0;
    for (uint32_t op = 0; op < model->ops.count; op++)
        if (model->ops.kind[op] == OP_KERNEL && is_judged(facts, op))
            total_ns = model_add_ns(total_ns, model_op_ns(model, op));
    return total_ns;
}

static void report(const struct facts *facts, struct findings *found, const GArray *profiles,
                   const int64_t *path_ns, int64_t kernels_ns) {
    const struct kernel_profile *top = &g_array_index(profiles, struct kernel_profile, 0);
    g_autofree char *name = kernel_text_name(facts->symbols, top->name);
    int64_t working_ns = MAX(judged_ns(facts), kernels_ns);
    uint32_t example = choose_example(facts, top), call = facts->model->ops.call[example];
    struct finding *finding =
        findings_add(found, call, count_launches_at(facts, facts_site(facts, call), top->name),
                     path_ns[top->name]);
    finding->example.op = example;
    finding->describes_run = true;
    struct units_text share = units_percent(units_share(kernels_ns, working_ns));
    struct units_text top_share = units_percent(units_share(path_ns[top->name], working_ns));
    add_headline(finding, "%s of %s is inside ", share.text,
                 judges_step(facts) ? "a step" : "the run after start-up");
    bool is_spread = units_share(path_ns[top->name], working_ns) < LEADING_SHARE;
    if (strcmp(share.text, top_share.text) == 0)
        add_headline(finding, "the kernel %s", name);
    else if (is_spread)
        add_headline(finding, "kernels, spread over many");
    else
        add_headline(finding, "kernels, and %s in %s", top_share.text, name);
    g_autofree char *detail = describe(facts, profiles, path_ns);
    if (is_spread)
        add_detail(finding, "The largest is %s, with %s. ", name, top_share.text);
    add_detail(finding, "%s", detail);
    if (judges_step(facts) &&
        units_share(judged_kernels_ns(facts) - kernels_ns, working_ns) > NOTED_HIDDEN_SHARE)
        add_detail(finding,
                   " These shares leave out what kernels do while other work sets the pace.");
    advise(finding, facts, profiles);
}

static void find(const struct facts *facts, struct findings *found) {
    if (!kernels_dominate(facts, facts->path->part_ns[PATH_KERNELS]))
        return;
    struct allocations *allocations = allocations_new(facts->model);
    struct migrations *migrations = migrations_new(facts->model, allocations);
    int64_t kernels_ns = 0;
    g_autofree int64_t *path_ns = find_path_times(facts, migrations, &kernels_ns);
    if (kernels_dominate(facts, kernels_ns)) {
        g_autoptr(GArray) profiles = kernel_profiles_new(facts->model, allocations);
        g_array_sort_with_data(profiles, by_path_time, path_ns);
        report(facts, found, profiles, path_ns, kernels_ns);
    }
    migrations_free(migrations);
    allocations_free(allocations);
}

const struct finding_type kernel_bound_finding = {
    .id = "kernel-bound",
    .title = "The time is inside kernels",
    .severity = SEVERITY_INFO,
    .confidence = MEASURED,
    .meaning = "Kernels are over a third of the run's critical path, so the run gets faster when "
               "they do. The finding names the largest, with its occupancy and its DRAM traffic: "
               "measured under GPUTRACE_COUNTERS=dram, and otherwise estimated for kernels of "
               "your own. For a matrix product it gives the rate against the GPU's peak.",
    .remedy = "Give a grid that is too small more blocks. Make a kernel that memory limits move "
              "fewer bytes: fuse passes, use smaller types, coalesce accesses. For the rest of "
              "your own kernels, Nsight Compute (ncu) shows what their instructions wait for.",
    .needs = MODEL_HAS_GPU_TIMING,
    .find = find,
};
