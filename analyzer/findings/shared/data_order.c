#include "findings/shared/data_order.h"

#include "analysis/data/reordering.h"
#include "base/parallel.h"
#include "findings/policy.h"

#define MAX_STAGED_LINES 3   /* whose buffers a fix names */
#define MAX_MEMORY_SHARE 0.9 /* of the GPU's: the context takes some that no buffer shows */

struct review {
    const struct facts *facts;
    const struct footprints *footprints;
    const struct dependencies *dependencies;
    struct finding *finding;
    struct reordering reordering;
    bool is_doubtful; /* the gain comes only from undoing ties that may be real */
    /* The buffers that the fix adds to, one for each line that refills some. */
    struct staged_buffer staged[MAX_STAGED_LINES];
    bool has_several[MAX_STAGED_LINES];
    guint staged_count;
};

char *describe_work(const struct facts *facts, uint32_t call, uint32_t op) {
    const struct model *model = facts->model;
    const struct site *site = facts_site(facts, call);
    op = op == MODEL_NONE ? model->calls.first_op[call] : op;
    const char *name = op != MODEL_NONE && model->ops.kind[op] == OP_KERNEL
                           ? symbols_op_name(facts->symbols, op)
                           : facts_call_name(facts, call);
    return site ? g_strdup_printf("%s at %s", name, site->label) : g_strdup(name);
}

char *describe_buffer(const struct facts *facts, uint32_t index) {
    const struct model_buffer *buffer = model_buffer(facts->model, index);
    const struct site *site = symbols_site(facts->symbols, buffer->stack);
    if (buffer->kind == MEMORY_PAGEABLE)
        return g_strdup("pageable memory");
    g_autofree char *origin =
        site ? g_strdup_printf("allocated at %s", site->label)
             : g_strdup_printf("at 0x%" G_GINT64_MODIFIER "x", buffer->address);
    return g_strdup_printf(buffer->flags & BUFFER_IS_CARVED ? "an array in the %s block %s"
                                                            : "the %s buffer %s",
                           units_bytes(buffer->bytes).text, origin);
}

static int64_t end_with_ns(const struct review *review, const struct reordering *reordering) {
    g_autoptr(GPtrArray) fixes = g_ptr_array_new();
    if (reordering) {
        g_ptr_array_add(fixes, review->finding->edits);
        g_ptr_array_add(fixes, reordering->waits);
    }
    return replay_end_ns(review->facts->graph, fixes);
}

static struct reordering reorder(const struct review *review, enum tie weakest) {
    return reordering_find(review->facts->graph, review->footprints, review->dependencies,
                           review->finding->edits, weakest);
}

static bool is_lost(const struct lost_order *lost) {
    return lost->later != MODEL_NONE;
}

/* Order that came only from a hidden wait was not the program's intent, so a doubt is no reason. */
static bool keeps_doubts(const struct review *review) {
    uint32_t call = review->finding->example.call;
    return review->finding->assumption ||
           (call != MODEL_NONE && wait_is_explicit(review->facts->graph->calls.wait[call]));
}

/* Returns false if there are too many to name. A line's buffers all get as many slots. */
static bool name_staged(struct review *review, GArray *staged) {
    guint count = 0;
    for (guint i = 0; i < staged->len; i++) {
        const struct staged_buffer *one = &g_array_index(staged, struct staged_buffer, i);
        const uint32_t *stacks = review->facts->model->calls.stack;
        guint at = 0;
        while (at < count && stacks[review->staged[at].first_refill] != stacks[one->first_refill])
            at++;
        if (at == MAX_STAGED_LINES)
            return false;
        review->has_several[at] = at < count;
        if (at == count)
            review->staged[count++] = *one;
        g_array_index(staged, struct staged_buffer, i).slot_count = review->staged[at].slot_count;
    }
    review->staged_count = count;
    return true;
}

/* A program may be going through its data in pieces because no more of it fits. */
static bool has_room(const struct model *model, const GArray *staged) {
    uint32_t call = g_array_index(staged, struct staged_buffer, 0).first_refill;
    g_autofree uint8_t *slot_counts = g_new0(uint8_t, model->buffers->len);
    ARRAY_EACH(const struct staged_buffer, one, staged)
        slot_counts[one->buffer] = one->slot_count;
    double bytes = 0;
    for (uint32_t i = 0; i < model->buffers->len; i++) {
        const struct model_buffer *buffer = model_buffer(model, i);
        if (!memory_is_host(buffer->kind) && buffer->made_ns <= model->calls.start_ns[call] &&
            buffer->free_call > call)
            bytes += MAX(slot_counts[i], 1) * (double)buffer->bytes;
    }
    uint32_t device = model_op_device(model, model->calls.first_op[call]);
    return bytes <= MAX_MEMORY_SHARE * (double)model_device(model, device)->memory_bytes;
}

/* Adopts more staging buffers if that is worth a warning with every other tie kept. */
static bool add_buffers(struct review *review, int64_t end_ns) {
    g_autoptr(GArray) staged = staging_find(review->footprints, review->finding->edits);
    if (!staged->len || review->reordering.has_blanks || !name_staged(review, staged))
        return false;
    struct dependencies *dependencies = dependencies_new(review->footprints, staged);
    struct reordering rotated = reordering_find(review->facts->graph, review->footprints,
                                                dependencies, review->finding->edits, TIE_POSSIBLE);
    dependencies_free(dependencies);
    /* Most loops that upload have a little to gain, and this fix costs memory and code. */
    review->finding->is_matter_of_degree = true;
    bool is_adopted =
        has_room(review->facts->model, staged) && !rotated.host_reuses_memory &&
        end_ns - end_with_ns(review, &rotated) >= policy_warning_ns(review->facts, review->finding);
    review->finding->is_matter_of_degree = is_adopted;
    reordering_release(is_adopted ? &review->reordering : &rotated);
    if (is_adopted)
        review->reordering = rotated;
    else
        review->staged_count = 0;
    return is_adopted;
}

/* Doubts keep their order if the fix is worth a warning even so. */
static void review_finding(guint index, void *reviews) {
    struct review *review = (struct review *)reviews + index;
    const struct finding *finding = review->finding;
    const struct lost_order *lost = review->reordering.lost;
    review->reordering = reorder(review, keeps_doubts(review) ? TIE_POSSIBLE : TIE_REUSED);
    if (!finding->assumption ||
        !(is_lost(&lost[TIE_POSSIBLE]) || (finding->may_add_buffers && is_lost(&lost[TIE_REUSED]))))
        return;
    int64_t safe_end_ns = end_with_ns(review, &review->reordering);
    int64_t end_ns = end_with_ns(review, NULL);
    if (end_ns - safe_end_ns >= policy_warning_ns(review->facts, finding) ||
        (finding->may_add_buffers && add_buffers(review, end_ns)))
        return;
    struct reordering bold = reorder(review, finding->may_add_buffers ? TIE_SHARED : TIE_REUSED);
    review->is_doubtful =
        safe_end_ns - end_with_ns(review, &bold) >= policy_mention_ns(review->facts);
    reordering_release(review->is_doubtful ? &review->reordering : &bold);
    if (review->is_doubtful)
        review->reordering = bold;
}

struct order_words {
    char *earlier, *later, *memory;
};

static void order_words_release(struct order_words *words) {
    g_free(words->earlier);
    g_free(words->later);
    g_free(words->memory);
}

#define SCOPED_WORDS __attribute__((cleanup(order_words_release))) struct order_words

static struct order_words words_for(const struct facts *facts, const struct lost_order *lost) {
    struct dependency dependency = lost->dependency;
    struct order_words words = {describe_work(facts, dependency.earlier, MODEL_NONE),
                                describe_work(facts, lost->later, MODEL_NONE),
                                dependency.buffer == MODEL_NONE
                                    ? g_strdup("memory that their arguments do not show")
                                    : describe_buffer(facts, dependency.buffer)};
    if (g_str_equal(words.earlier, words.later)) {
        g_free(words.later);
        words.later = g_strdup("its next run");
    }
    return words;
}

static void add_event(struct finding *finding, const struct facts *facts,
                      const struct lost_order *lost) {
    SCOPED_WORDS words = words_for(facts, lost);
    add_fix(
        finding,
        " Keep %s ahead of %s, since both use %s: record an event after the first, and have the "
        "second's stream wait for it with %s.%s",
        words.earlier, words.later, words.memory,
        call_is_through(facts, lost->later, "PyTorch") ? "wait_event()" : "cudaStreamWaitEvent",
        lost->has_other_lines ? " Do the same wherever else they share a buffer." : "");
}

static void add_event_for_reuse(struct finding *finding, const struct facts *facts,
                                const struct lost_order *lost) {
    SCOPED_WORDS words = words_for(facts, lost);
    add_fix(finding, " Where a buffer is used again, likewise keep %s ahead of %s.", words.earlier,
            words.later);
}

/* In an allocator's block, the same address is mostly another array by then. */
static bool is_worth_naming(const struct review *review, const struct lost_order *lost) {
    return is_lost(lost) && (review->finding->assumption ||
                             !model_buffer(review->facts->model, lost->dependency.buffer)->flags);
}

static void add_kept_doubt(struct finding *finding, const struct facts *facts,
                           const struct lost_order *lost) {
    SCOPED_WORDS words = words_for(facts, lost);
    add_fix(finding,
            " The trace cannot tell whether %s and %s touch the same bytes of %s%s. "
            "Unless you know that they do not, keep them in order with "
            "events too. The saving allows for that.",
            words.earlier, words.later, words.memory,
            lost->dependency.buffer == MODEL_NONE ? "" : ", as neighbouring pieces can");
}

/* The check comes first, so that the fix does not read as an instruction. */
static void demote(struct finding *finding, const char *check) {
    g_autofree char *fix = g_steal_pointer(&finding->fix);
    add_fix(finding, "%s %c%s", check, g_ascii_tolower(*fix), fix + 1);
    finding->may_not_apply = true;
    finding->confidence = ASSUMED;
}

static void add_doubt(const struct review *review) {
    struct finding *finding = review->finding;
    const struct lost_order *lost = review->reordering.lost;
    bool is_reuse = finding->may_add_buffers && is_lost(&lost[TIE_REUSED]);
    SCOPED_WORDS words = words_for(review->facts, &lost[is_reuse ? TIE_REUSED : TIE_POSSIBLE]);
    g_autofree char *check =
        g_strdup_printf(is_reuse ? "As it is, %s must end before %s, since both use %s. Only with "
                                   "two such buffers, used in turn,"
                                 : "Check whether %s and %s touch the same bytes of %s, which the "
                                   "trace cannot tell. Only if they do not,",
                        words.earlier, words.later, words.memory);
    demote(finding, check);
}

static void add_host_wait(const struct review *review) {
    SCOPED_WORDS words = words_for(review->facts, &review->reordering.host);
    if (!review->reordering.host_reuses_memory || review->is_doubtful) {
        add_fix(review->finding, " The host must still wait for %s before it uses %s.",
                words.earlier, words.memory);
        return;
    }
    g_autofree char *check = g_strdup_printf(
        "Check whether the host counts on %s to wait for %s, since %s is used again. Only if it "
        "does not,",
        words.later, words.earlier, words.memory);
    demote(review->finding, check);
}

static void add_assumption(struct finding *finding) {
    if (finding->assumption)
        add_fix(finding, " The saving assumes that %s.", finding->assumption);
}

static void put_buffers_first(const struct review *review) {
    const struct facts *facts = review->facts;
    struct finding *finding = review->finding;
    g_autofree char *fix = g_steal_pointer(&finding->fix);
    for (const struct staged_buffer *one = review->staged;
         one < review->staged + review->staged_count; one++) {
        g_autofree char *buffer = describe_buffer(facts, one->buffer);
        g_autofree char *refill = describe_work(facts, one->first_refill, MODEL_NONE);
        add_detail(finding, " Every round goes through %s, and %s overwrites all of it.", buffer,
                   refill);
        add_fix(finding,
                "Add %s like %s that %s fills, and use the %s in turn: each upload takes the next, "
                "and so does the work after it. ",
                one->slot_count == 2 ? "a second buffer" : "two more buffers",
                review->has_several[one - review->staged] ? "each" : "the one", refill,
                one->slot_count == 2 ? "two" : "three");
    }
    add_fix(finding, "Then %c%s", g_ascii_tolower(*fix), fix + 1);
}

static void add_round_trip(const struct review *review) {
    SCOPED_WORDS words = words_for(review->facts, &review->reordering.round_trip);
    add_fix(review->finding, " Where %s sends what %s brought back, it must wait for that too.",
            words.later, words.earlier);
}

static void conclude(const struct review *review) {
    const struct facts *facts = review->facts;
    const struct reordering *reordering = &review->reordering;
    struct finding *finding = review->finding;
    const struct lost_order *shared = &reordering->lost[TIE_SHARED];
    const struct lost_order *reused = &reordering->lost[TIE_REUSED];
    bool keeps_reuse = !(review->is_doubtful && finding->may_add_buffers);
    g_array_append_vals(finding->edits, reordering->waits->data, reordering->waits->len);
    if (review->staged_count)
        put_buffers_first(review);
    if (is_worth_naming(review, shared)) {
        add_event(finding, facts, shared);
        if (keeps_reuse && is_worth_naming(review, reused))
            add_event_for_reuse(finding, facts, reused);
    } else if (!is_lost(shared) && keeps_reuse && is_worth_naming(review, reused)) {
        add_event(finding, facts, reused);
    }
    if (review->staged_count)
        add_fix(finding, " An upload must also wait, by an event, for all the work that last used "
                         "the buffer that it refills.");
    if (finding->may_add_buffers && is_lost(&reordering->round_trip))
        add_round_trip(review);
    if (!finding->assumption)
        return;
    if (review->is_doubtful) {
        add_doubt(review);
    } else if (is_lost(&reordering->lost[TIE_POSSIBLE])) {
        add_kept_doubt(finding, facts, &reordering->lost[TIE_POSSIBLE]);
    }
    if (is_lost(&reordering->host))
        add_host_wait(review);
    if (finding->may_not_apply)
        return;
    finding->confidence = reordering->has_blanks ? ASSUMED : INFERRED;
    if (reordering->has_blanks)
        add_assumption(finding);
    else
        add_detail(
            finding, " By their arguments, the operations that would overlap share no data%s.",
            is_lost(shared) || is_lost(reused) ? ", once those that do are kept in order" : "");
}

static bool changes_order(const struct facts *facts, const struct finding *finding) {
    if (!(facts->model->features & MODEL_HAS_ACCESSES) || finding->is_of_host || !finding->fix ||
        !(finding->assumption || dataflow_spans_streams(facts->dataflow)))
        return false;
    ARRAY_EACH(const struct replay_edit, edit, finding->edits)
        if (edit->change & CHANGES_TO_ORDER)
            return true;
    return false;
}

void data_order_keep(const struct facts *facts, const GPtrArray *all, GPtrArray *priced) {
    g_autoptr(GArray) reviews = ARRAY_NEW(struct review);
    POINTERS_EACH(struct finding, finding, all) {
        if (g_ptr_array_find(priced, finding, NULL) && changes_order(facts, finding))
            g_array_append_vals(reviews,
                                &(struct review){facts, dataflow_footprints(facts->dataflow),
                                                 dataflow_dependencies(facts->dataflow), finding},
                                1);
        else
            add_assumption(finding);
    }
    if (reviews->len)
        parallel_for(reviews->len, review_finding, reviews->data);
    ARRAY_EACH(struct review, review, reviews) {
        conclude(review);
        reordering_release(&review->reordering);
    }
}
