#include "analysis/lookups.h"
#include "analysis/memory/repeats.h"
#include "findings/shared/host/staging.h"
#include "findings/shared/waits.h"

#define MIN_REPEATS 3          /* fewer may be part of a set-up */
#define HOST_BYTES_PER_NS 20.0 /* no thread reads memory much faster */
#define MAX_CALLS_BETWEEN 16

/* The repeats of one kind, by line. */
struct lines {
    struct groups groups;
    GHashTable *notes; /* struct line_notes, by group */
};

struct line_notes {
    struct repeat worst;
    uint32_t doubt_op; /* any of its repeats', or MODEL_NONE */
    uint32_t unread_count, unused_count;
    uint64_t bytes;
    bool is_sampled_only, has_many_targets;
};

/* A library's blocking copy is a copy and a sync, and both go. */
static void remove_copy(struct group *group, uint32_t call) {
    const struct facts *facts = group->facts;
    group_edit(group, call, CHANGE_MERGED | CHANGE_NO_WAIT | CHANGE_SHORTER_OP,
               call_work_ns(facts->model, call));
    uint32_t sync = sync_straight_after(facts->graph, call);
    if (sync != MODEL_NONE && facts_site(facts, call) &&
        facts_site(facts, sync) == facts_site(facts, call))
        group_edit(group, sync, CHANGE_MERGED | CHANGE_NO_WAIT, 0);
}

/* Whether the host sent a download back sooner than it could have read it. */
static bool is_back_unread(const struct graph *graph, uint32_t download, uint32_t upload) {
    double host_ns = 0;
    uint32_t call = upload;
    for (int i = 0; i < MAX_CALLS_BETWEEN && call != MODEL_NONE && call > download; i++) {
        host_ns += graph->calls.gap_ns[call];
        call = graph->calls.previous[call];
    }
    return call == download &&
           host_ns * HOST_BYTES_PER_NS < (double)copy_ends_of(graph->model, upload).bytes;
}

static void add_repeat(struct lines *lines, const struct repeat *repeat) {
    const struct facts *facts = lines->groups.facts;
    const struct model *model = facts->model;
    uint32_t call = model->ops.call[repeat->op], earlier = model->ops.call[repeat->earlier_op];
    struct group *group = groups_add(&lines->groups, call, call_work_ns(model, call), MODEL_NONE);
    struct line_notes *notes = table_entry(lines->notes, GPOINTER_TO_SIZE(group), sizeof *notes);
    if (group->calls->len == 1 || repeat->doubt_op != MODEL_NONE)
        notes->doubt_op = repeat->doubt_op;
    notes->has_many_targets |= group->calls->len > 1 && notes->worst.address != repeat->address;
    if (group->calls->len == 1 || group->worst.call == call)
        notes->worst = *repeat;
    notes->bytes += copy_ends_of(model, call).bytes;
    notes->unused_count += repeat->is_unused;
    notes->is_sampled_only |= !repeat->is_confirmed;
    remove_copy(group, call);
    if (repeat->kind == REPEAT_RETURNED && is_back_unread(facts->graph, earlier, call)) {
        notes->unread_count++;
        remove_copy(group, earlier);
    }
}

#define NEW_TARGET 1
#define RETURNED 2
static const struct advice advice[] = {
    {"PyTorch", RETURNED, "Keep the tensor on the GPU, and go on with it there."},
    {ANY_CODE, RETURNED, "Keep the data on the GPU, and pass its device pointer on."},
    {"PyTorch", ALWAYS,
     "Move the tensor to the GPU once and keep it there, in a module with register_buffer(). Move "
     "it again only when it changes, and clone() it before any change in place."},
    {ANY_LIBRARY, ALWAYS,
     "Make the GPU's array once and keep it. Upload it again only when it changes, and copy it on "
     "the GPU before any change in place."},
    {ANY_CODE, NEW_TARGET,
     "Keep the device buffer from one use to the next, and upload only when the data changes."},
    {ANY_CODE, ALWAYS, "Upload it once, before the loop, and again only when it changes."},
};

static void describe_history(struct finding *finding, const struct facts *facts,
                             const struct line_notes *notes) {
    const struct repeat *worst = &notes->worst;
    g_autofree char *earlier =
        facts_describe_call(facts, facts->model->ops.call[worst->earlier_op]);
    add_detail(finding, "These uploads carry %s ", units_bytes(notes->bytes).text);
    if (worst->kind == REPEAT_RETURNED) {
        add_headline(finding, "data goes to the host and comes back unchanged");
        add_detail(finding, "that %s had downloaded.", earlier);
        return;
    }
    add_headline(finding, "the same %s go to the GPU again and again",
                 units_bytes(copy_ends_of(facts->model, finding->example.call).bytes).text);
    add_detail(finding, "that the GPU had been sent before%s.",
               worst->kind == REPEAT_NEW_TARGET ? ", each time to memory that is allocated anew"
               : notes->doubt_op == MODEL_NONE  ? ", and nothing was seen to write to their target"
                                                : ", to the same place");
}

static void describe_evidence(struct finding *finding, const struct facts *facts,
                              const struct line_notes *notes) {
    if (notes->is_sampled_only)
        add_detail(finding,
                   " Only a sample of each was compared, so a small change may be missed.");
    else if (copy_ends_of(facts->model, finding->example.call).bytes > CONTENT_WHOLE_BYTES)
        add_detail(finding, " A sample of each was compared, and a few of them in full.");
    if (notes->is_sampled_only || notes->worst.is_carved ||
        facts->model->health.unrecorded_launches)
        finding->confidence = INFERRED;
    if (notes->doubt_op == MODEL_NONE)
        return;
    const char *kernel = symbols_op_name(facts->symbols, notes->doubt_op);
    add_detail(finding, " It cannot be told whether %s writes to the GPU's copy in between.",
               kernel);
    add_fix(finding,
            "Check whether %s only reads it; a const parameter would show that. If so: ", kernel);
    finding->confidence = ASSUMED;
    finding->may_not_apply = true;
}

static void add_staging(struct finding *finding, const struct facts *facts, int64_t staging_ns) {
    if (!staging_ns)
        return;
    add_detail(finding, " Copying them into pinned memory first took the host %s, by its samples.",
               units_duration(staging_ns).text);
    if (staging_ns > finding->cost_ns) {
        finding->is_of_host = true;
        finding->via = facts_via(facts, finding->example.call);
    }
    finding->cost_ns += staging_ns;
}

static void report(struct findings *found, struct group *group, const struct line_notes *notes) {
    const struct facts *facts = group->facts;
    int64_t staging_ns = remove_staging(group);
    struct finding *finding = group_report(found, group);
    finding->least_count = MIN_REPEATS;
    /* It looks like a pipeline, and overlap would help it whether or not its input repeats. */
    finding->is_last_resort = notes->worst.kind == REPEAT_IN_PLACE && notes->has_many_targets;
    describe_history(finding, facts, notes);
    add_staging(finding, facts, staging_ns);
    describe_evidence(finding, facts, notes);
    if (notes->unused_count > group->calls->len / 2) {
        add_detail(finding, " No kernel is given the data, so the copies may be there only to test "
                            "or load the link.");
        finding->may_not_apply = true;
    }
    enum repeat_kind kind = notes->worst.kind;
    add_advice(finding, facts, advice,
               (kind == REPEAT_NEW_TARGET) * NEW_TARGET | (kind == REPEAT_RETURNED) * RETURNED);
    if (kind == REPEAT_RETURNED)
        add_fix(finding, notes->unread_count
                             ? " The saving counts the downloads too, as the host had no time to "
                               "read them first. Keep any that it reads later."
                             : " The saving leaves the downloads in, as the host may read them.");
}

static void find(const struct facts *facts, struct findings *found) {
    g_autoptr(GArray) repeats = repeats_find(facts->model);
    for (enum repeat_kind kind = 0; kind < REPEAT_KIND_COUNT; kind++) {
        g_autoptr(GHashTable) notes = table_new();
        struct lines lines = {groups_new(facts), notes};
        ARRAY_EACH(const struct repeat, repeat, repeats)
            if (repeat->kind == kind)
                add_repeat(&lines, repeat);
        FOR_EACH_GROUP(group, lines.groups)
            if (group->calls->len >= MIN_REPEATS || model_is_part(facts->model))
                report(found, group, table_find(notes, GPOINTER_TO_SIZE(group)));
        groups_release(&lines.groups);
    }
}

const struct finding_type repeated_upload_finding = {
    .id = "repeated-upload",
    .title = "The same bytes go to the GPU again and again",
    .severity = SEVERITY_WARNING,
    .confidence = MEASURED,
    .meaning =
        "A line keeps uploading what the GPU already has, or sends back what it has just "
        "downloaded. The tracer compares salted hashes of a sample of each copy of 1 KiB or "
        "more, and of the whole of a few. A buffer that is refilled with other data, or that "
        "a kernel changes, is not reported. If a kernel's parameters do not tell whether it "
        "writes there, this is a note. Copies inside graphs and batches are not compared.",
    .remedy = "Keep the data on the GPU, and upload it only when it changes. First make sure that "
              "it repeats for your real input too, and not only for a test's.",
    .needs = MODEL_HAS_GPU_TIMING | MODEL_HAS_ACCESSES,
    .find = find,
};
