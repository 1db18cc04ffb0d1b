#include "analysis/host/causes.h"

#include "analysis/host/roster.h"

/* A function's I/O is rarely most of its time, since formatting and parsing come with it. */
#define MIN_IO_SHARE 0.3
#define MIN_FEEDING_SHARE 0.5 /* most of its time */

struct host_causes {
    const struct model *model;
    const struct host_samples *samples;
    struct symbols *symbols;
    struct purposes *purposes;
    GPtrArray *all;
    GHashTable *by_key;
    GHashTable *calling_lines; /* the labels of the sites of CUDA calls; NULL until needed */
    GHashTable *detours;       /* a pair of stacks, to struct detour */
};

/* What one sample is evidence of. */
struct reading {
    enum host_kind kind;
    const char *name, *key; /* the key tells causes of one kind apart; by default the name */
    enum purpose_kind purpose;
    bool is_inferred;
};

static void cause_free(gpointer cause) {
    g_hash_table_unref(((struct host_cause *)cause)->by_stack);
    g_free(cause);
}

struct host_causes *host_causes_new(const struct host_samples *samples, struct symbols *symbols,
                                    struct purposes *purposes) {
    struct host_causes causes = {samples->model,
                                 samples,
                                 symbols,
                                 purposes,
                                 g_ptr_array_new_with_free_func(cause_free),
                                 g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                                 .detours = table_new()};
    return g_memdup2(&causes, sizeof causes);
}

static struct host_cause *cause_of(struct host_causes *causes, struct reading reading,
                                   enum run_phase phase) {
    /* A thread that keeps a lock from the loop keeps it from the warm-up too, and one fix ends
     * both. */
    if (reading.kind == HOST_LOCK && phase == BEFORE_LOOP)
        phase = IN_LOOP;
    const char head[] = {'0' + IN_LOOP, (char)('a' + reading.kind), '\0'};
    g_autofree char *key = g_strconcat(head, reading.key ?: reading.name, NULL);
    /* The checkpoint that follows the last step is one of the loop's. */
    if (phase == AFTER_LOOP && reading.purpose == PURPOSE_SAVE &&
        (g_hash_table_contains(causes->by_key, key) || causes->model->part.has_earlier))
        phase = IN_LOOP;
    key[0] = (char)('0' + phase);
    struct host_cause *cause = g_hash_table_lookup(causes->by_key, key);
    if (!cause) {
        cause = g_new(struct host_cause, 1);
        *cause = (struct host_cause){reading.kind,
                                     phase,
                                     reading.name,
                                     reading.purpose,
                                     reading.is_inferred,
                                     .by_stack = table_new(),
                                     .number = causes->all->len};
        g_hash_table_insert(causes->by_key, g_steal_pointer(&key), cause);
        g_ptr_array_add(causes->all, cause);
    }
    cause->is_inferred &= reading.is_inferred;
    return cause;
}

static void add_time(GHashTable *times, gconstpointer key, int64_t time_ns) {
    int64_t *sum_ns = table_entry(times, (gsize)key, sizeof *sum_ns);
    *sum_ns += time_ns;
}

static bool read_purpose(struct purpose purpose, enum run_phase phase, struct reading *reading) {
    static const enum host_kind kinds[] = {
        [PURPOSE_IMPORT] = HOST_IMPORT, [PURPOSE_COMPILE] = HOST_COMPILE,
        [PURPOSE_LOADER] = HOST_INPUT,  [PURPOSE_SAVE] = HOST_IO,
        [PURPOSE_WEIGHTS] = HOST_IO,    [PURPOSE_LOG] = HOST_IO,
        [PURPOSE_GPU_WAIT] = HOST_WAIT};
    if (purpose.kind >= G_N_ELEMENTS(kinds))
        return false;
    bool is_start = purpose.kind == PURPOSE_WEIGHTS && phase == BEFORE_LOOP;
    *reading = (struct reading){is_start ? HOST_WEIGHTS : kinds[purpose.kind],
                                purpose.name ?: "other modules", .purpose = purpose.kind};
    return true;
}

static bool line_calls_cuda(struct host_causes *causes, const struct site *site) {
    if (!causes->calling_lines) {
        causes->calling_lines = g_hash_table_new(NULL, NULL);
        for (uint32_t stack = 0; stack < causes->model->stacks->len; stack++)
            if (model_stack(causes->model, stack)->script != MODEL_NONE &&
                symbols_site(causes->symbols, stack))
                g_hash_table_add(causes->calling_lines,
                                 (gpointer)symbols_site(causes->symbols, stack)->label);
    }
    return g_hash_table_contains(causes->calling_lines, site->label);
}

static struct detour detour_of(struct host_causes *causes, uint32_t stack, uint32_t beside) {
    gpointer key = GSIZE_TO_POINTER((gsize)beside << 32 | (stack ^ beside << 16));
    struct detour *detour = g_hash_table_lookup(causes->detours, key);
    if (!detour) {
        detour = g_new(struct detour, 1);
        *detour = symbols_detour(causes->symbols, stack, beside);
        g_hash_table_insert(causes->detours, key, detour);
    }
    return *detour;
}

static bool is_io(enum blocker blocker, enum purpose_kind purpose) {
    return blocker == BLOCKER_READ || blocker == BLOCKER_WRITE || blocker == BLOCKER_CHILD ||
           purpose == PURPOSE_READ || purpose == PURPOSE_WRITE;
}

/* `beside` is the stack of the call that follows, if that is of the same thread. */
static struct reading read_code(struct host_causes *causes, uint32_t stack, uint32_t beside,
                                bool does_io) {
    static const char *const drivers[] = {"JAX", "Triton", "cuDNN", "cuBLAS", "NCCL", NULL};
    static const char *const frameworks[] = {"PyTorch", "CuPy", "TensorFlow", NULL};
    struct reading reading = {HOST_CODE, .purpose = PURPOSE_NONE};
    if (stack == MODEL_NONE)
        return (struct reading){HOST_CODE, CAUSE_NO_STACK, .purpose = PURPOSE_NONE};
    const struct site *site = symbols_site(causes->symbols, stack);
    struct origin inner =
        site ? symbols_innermost_library(causes->symbols, stack) : (struct origin){OWNER_SYSTEM};
    /* The second sort also computes on the CPU, as a line that makes no CUDA call shows. */
    if (!site || (inner.library && !does_io &&
                  (g_strv_contains(drivers, inner.library) ||
                   (g_strv_contains(frameworks, inner.library) && line_calls_cuda(causes, site)))))
        return (struct reading){HOST_FRAMEWORK, inner.library ?: "libraries",
                                .purpose = PURPOSE_NONE};
    /* One line such as trainer.train() holds the whole loop, so the package's function tells. */
    const struct site *via = inner.owner == OWNER_PACKAGE && line_calls_cuda(causes, site)
                                 ? symbols_via(causes->symbols, stack, MODEL_NONE)
                                 : NULL;
    struct detour detour = detour_of(causes, stack, beside);
    reading.name = (via ? via->frame.function : detour.function) ?: site->label;
    /* Many files have a function of one name, such as forward. */
    g_autofree char *key =
        g_strconcat((via ? via->frame.file : detour.file) ?: "", ":", reading.name, NULL);
    reading.key = g_intern_string(key);
    /* A function that also holds the loop does many things, and its I/O is one of them. */
    if (does_io && !detour.is_apart)
        reading.key = site->label;
    return reading;
}

/* Two sleeps, saves or loaders add up to one cause, though a step may have met only one of them. */
static const struct site *own_site(struct host_causes *causes, enum host_kind kind,
                                   uint32_t stack) {
    bool has_lines_apart = kind == HOST_SLEEP || kind == HOST_WAIT || kind == HOST_INPUT ||
                           kind == HOST_IO || kind == HOST_COMPILE;
    return has_lines_apart ? symbols_site(causes->symbols, stack) : NULL;
}

static void count(struct host_causes *causes, const struct host_gap *gap, struct reading reading,
                  const struct model_host_sample *sample, int64_t weight_ns, GArray *weights) {
    struct host_cause *cause = cause_of(causes, reading, gap->phase);
    enum blocker blocker = sample_blocker(causes->model, sample);
    enum purpose_kind purpose = purpose_of(causes->purposes, sample->stack).kind;
    bool writes = blocker == BLOCKER_WRITE || purpose == PURPOSE_WRITE;
    cause->sampled_ns += weight_ns;
    cause->writing_ns += writes * weight_ns;
    cause->reading_ns += (!writes && is_io(blocker, purpose)) * weight_ns;
    cause->decoding_ns += (purpose == PURPOSE_DECODE) * weight_ns;
    cause->feeding_ns += gap->feeds_gpu * weight_ns;
    cause->starved_ns += (sample->state == THREAD_RUNNABLE) * weight_ns;
    cause->blocked_ns += (sample->state == THREAD_SLEEPING) * weight_ns;
    cause->disk_ns += (sample->state == THREAD_IN_IO) * weight_ns;
    add_time(cause->by_stack, GUINT_TO_POINTER(sample->stack), weight_ns);
    struct cause_weight weight = {cause, weight_ns, own_site(causes, reading.kind, sample->stack)};
    g_array_append_val(weights, weight);
}

static const struct reading collecting = {HOST_GC, "garbage collection", .purpose = PURPOSE_NONE};

/* What a thread's own stack and state say, with no regard to other threads. */
static struct reading read_alone(struct host_causes *causes, const struct host_gap *gap,
                                 const struct model_host_sample *sample) {
    struct purpose purpose = purpose_of(causes->purposes, sample->stack);
    enum blocker blocker = sample_blocker(causes->model, sample);
    struct reading reading;
    /* Imports and compilers make garbage of their own, which goes when they do. */
    if (sample->flags & HOST_FLAG_COLLECTING && purpose.kind > PURPOSE_COMPILE)
        return collecting;
    if (read_purpose(purpose, gap->phase, &reading))
        return reading;
    bool is_own = sample->thread == gap->thread;
    if (blocker == BLOCKER_CLOCK && is_own)
        return (struct reading){HOST_SLEEP, "sleeping", .purpose = PURPOSE_NONE};
    if (blocker == BLOCKER_ARRIVAL)
        return (struct reading){HOST_WAIT, "the outside", .purpose = PURPOSE_NONE};
    uint32_t beside =
        is_own && gap->call != MODEL_NONE ? causes->model->calls.stack[gap->call] : MODEL_NONE;
    return read_code(causes, sample->stack, beside, is_io(blocker, purpose.kind));
}

/* One thread's wait, which other threads' samples explain. */
struct waiting {
    const struct host_gap *gap;
    const struct model_host_sample *sample;
    struct stretch part;
    const char *lock; /* NULL if it waits for a result */
};

/* How well a sample of another thread would explain a wait. */
enum suspicion {
    UNSUSPECTED,
    SUSPECT_RESTS, /* as code that stands in for a slow device does */
    SUSPECT_WORKS,
};

static enum suspicion suspicion_of(struct host_causes *causes, const struct waiting *waiting,
                                   const struct model_host_sample *other) {
    if (other->thread == waiting->sample->holder)
        return other->flags & HOST_FLAG_TORN ? UNSUSPECTED : SUSPECT_WORKS;
    enum blocker blocker = sample_blocker(causes->model, other);
    if (blocker == BLOCKER_THREAD || blocker == BLOCKER_ARRIVAL ||
        !symbols_site(causes->symbols, other->stack))
        return UNSUSPECTED;
    return blocker == BLOCKER_CLOCK ? SUSPECT_RESTS : SUSPECT_WORKS;
}

static GArray *find_suspects(struct host_causes *causes, const struct waiting *waiting) {
    GArray *suspects = ARRAY_NEW(const struct model_host_sample *);
    uint32_t holder = waiting->sample->holder;
    const GArray *present = roster_during(causes->samples->roster, waiting->part);
    enum suspicion strongest = SUSPECT_RESTS;
    for (guint i = 0; i < (holder == MODEL_NONE ? present->len : 1); i++) {
        uint32_t thread = holder == MODEL_NONE ? g_array_index(present, uint32_t, i) : holder;
        FOR_EACH_HOST_SAMPLE(other, causes->samples, thread, waiting->part) {
            enum suspicion suspicion =
                thread == waiting->gap->thread ? UNSUSPECTED : suspicion_of(causes, waiting, other);
            if (suspicion > strongest)
                g_array_set_size(suspects, 0);
            if (suspicion >= strongest)
                g_array_append_val(suspects, other);
            strongest = MAX(strongest, suspicion);
        }
    }
    return suspects;
}

/* Shares the wait among what the other threads did meanwhile. False if they did nothing. */
static bool blame_others(struct host_causes *causes, const struct waiting *waiting,
                         GArray *weights) {
    g_autoptr(GArray) found = find_suspects(causes, waiting);
    const struct model_host_sample **suspects = (const struct model_host_sample **)found->data;
    int64_t total_ns = 0;
    for (guint i = 0; i < found->len; i++)
        total_ns += stretch_ns(sample_part(suspects[i], waiting->part));
    for (guint i = 0; i < found->len && total_ns > 0; i++) {
        const struct model_host_sample *other = suspects[i];
        struct reading reading = {HOST_LOCK, waiting->lock, .purpose = PURPOSE_NONE};
        if (other->flags & HOST_FLAG_COLLECTING)
            reading = collecting;
        else if (!waiting->lock)
            reading = read_alone(causes, waiting->gap, other);
        reading.is_inferred = waiting->sample->holder == MODEL_NONE;
        double share = (double)stretch_ns(sample_part(other, waiting->part)) / (double)total_ns;
        count(causes, waiting->gap, reading, other,
              (int64_t)(share * (double)stretch_ns(waiting->part)), weights);
        struct host_cause *cause =
            g_array_index(weights, struct cause_weight, weights->len - 1).cause;
        cause->waiter = cause->waiter ?: symbols_site(causes->symbols, waiting->sample->stack);
        cause->others_ns += stretch_ns(sample_part(other, waiting->part));
        cause->awaited_ns +=
            cause->last_wait_end_ns != waiting->part.end_ns ? stretch_ns(waiting->part) : 0;
        cause->last_wait_end_ns = waiting->part.end_ns;
    }
    return total_ns > 0;
}

/* Python's locks keep no owner. They are what a line waits in when it calls no library. */
static bool waits_for_python_lock(struct host_causes *causes, uint32_t stack) {
    return model_stack(causes->model, stack)->script != MODEL_NONE &&
           purpose_of(causes->purposes, stack).kind == PURPOSE_NONE;
}

static bool weigh_wait(struct host_causes *causes, struct waiting *waiting, GArray *weights) {
    const struct model_host_sample *sample = waiting->sample;
    enum purpose_kind purpose = purpose_of(causes->purposes, sample->stack).kind;
    bool wants_gil = sample->flags & HOST_FLAG_WANTS_GIL;
    if (wants_gil || sample->holder != MODEL_NONE) {
        waiting->lock = wants_gil ? CAUSE_GIL : "a lock";
        /* What imports and compilers share with their own threads goes when they do. */
        return purpose > PURPOSE_COMPILE && sample->holder != MODEL_NONE &&
               blame_others(causes, waiting, weights);
    }
    /* A library that waits for threads of its own is at work. */
    if (purpose <= PURPOSE_GPU_WAIT || sample->stack == MODEL_NONE ||
        (purpose != PURPOSE_THREAD_WAIT &&
         symbols_innermost_library(causes->symbols, sample->stack).library))
        return false;
    waiting->lock = purpose == PURPOSE_LOCK_WAIT || waits_for_python_lock(causes, sample->stack)
                        ? "a lock"
                        : NULL;
    if (!blame_others(causes, waiting, weights))
        count(causes, waiting->gap,
              (struct reading){HOST_WAIT, "another thread", .purpose = PURPOSE_NONE}, sample,
              stretch_ns(waiting->part), weights);
    return true;
}

static void weigh_sample(struct host_causes *causes, const struct host_gap *gap,
                         const struct model_host_sample *sample, struct stretch part,
                         GArray *weights) {
    bool is_blank = sample->flags & (HOST_FLAG_IN_CALL | HOST_FLAG_TORN) &&
                    !(sample->flags & HOST_FLAG_COLLECTING);
    if (is_blank || stretch_ns(part) <= 0)
        return;
    if (sample_blocker(causes->model, sample) != BLOCKER_THREAD ||
        !weigh_wait(causes, &(struct waiting){gap, sample, part}, weights))
        count(causes, gap, read_alone(causes, gap, sample), sample, stretch_ns(part), weights);
}

static bool is_telling(struct host_causes *causes, const struct model_host_sample *sample) {
    return symbols_site(causes->symbols, sample->stack) ||
           purpose_of(causes->purposes, sample->stack).kind <= PURPOSE_LOG;
}

void host_causes_weigh(struct host_causes *causes, const struct host_gap *gap,
                       const struct model_host_sample *sample, struct stretch part,
                       GArray *weights) {
    struct host_gap main_gap = *gap;
    main_gap.thread = causes->samples->main_thread;
    guint first = weights->len;
    /* A library's own thread, as autograd's or XLA's, does what the main thread has it do. */
    if (gap->thread != main_gap.thread && !(sample->flags & HOST_FLAG_IN_CALL) &&
        sample->holder == MODEL_NONE && !is_telling(causes, sample)) {
        FOR_EACH_HOST_SAMPLE(other, causes->samples, main_gap.thread, part)
            if (is_telling(causes, other))
                weigh_sample(causes, &main_gap, other, sample_part(other, part), weights);
    }
    if (weights->len == first)
        weigh_sample(causes, gap, sample, part, weights);
}

struct host_cause *host_causes_suppose(struct host_causes *causes, const struct host_gap *gap,
                                       struct purpose purpose, uint32_t stack) {
    struct reading reading;
    if (!read_purpose(purpose, gap->phase, &reading))
        return NULL;
    reading.is_inferred = true;
    struct host_cause *cause = cause_of(causes, reading, gap->phase);
    add_time(cause->by_stack, GUINT_TO_POINTER(stack), stretch_ns(gap->time));
    return cause;
}

/* The user's own code is input or I/O by what it mostly does, and by where its results go. */
static enum host_kind kind_of_code(const struct host_cause *cause) {
    double min_io_ns = MIN_IO_SHARE * (double)cause->sampled_ns;
    if ((double)cause->writing_ns >= min_io_ns)
        return HOST_IO;
    if ((double)cause->feeding_ns >= MIN_FEEDING_SHARE * (double)cause->sampled_ns ||
        (double)cause->decoding_ns >= min_io_ns)
        return HOST_INPUT;
    return (double)(cause->reading_ns + cause->writing_ns) >= min_io_ns ? HOST_IO : HOST_CODE;
}

/* A decorated function begins at its first decorator. */
static bool begins_function(const char *line) {
    return *line == '@' || g_str_has_prefix(line, "def ") || g_str_has_prefix(line, "async def ");
}

/* Since 3.12, Python puts a collection off until it next enters a function or ends a round. */
static const struct site *site_of(struct symbols *symbols, const struct host_cause *cause,
                                  uint32_t stack) {
    const struct site *site = symbols_site(symbols, stack);
    bool is_put_off =
        cause->kind == HOST_GC && site && site->source_text && begins_function(site->source_text);
    return is_put_off ? symbols_calling_site(symbols, stack) ?: site : site;
}

static gconstpointer label_of(struct symbols *symbols, const struct host_cause *cause,
                              uint32_t stack) {
    const struct site *site = site_of(symbols, cause, stack);
    return site ? site->label : NULL;
}

/* The site is the user's line with most of the samples, and `via` is from its commonest stack. */
static void settle_site(struct host_causes *causes, struct host_cause *cause) {
    g_autoptr(GHashTable) by_line = table_new();
    GHashTableIter stacks;
    gpointer key, time_ns;
    for (g_hash_table_iter_init(&stacks, cause->by_stack);
         g_hash_table_iter_next(&stacks, &key, &time_ns);) {
        gconstpointer label = label_of(causes->symbols, cause, GPOINTER_TO_UINT(key));
        /* A lock's holder may be a library's thread, which no stray line of the user's stands for.
         */
        add_time(by_line, label, label || cause->kind == HOST_LOCK ? *(int64_t *)time_ns : 0);
    }
    int64_t best_line_ns = -1, best_stack_ns = -1;
    cause->stack = MODEL_NONE;
    for (g_hash_table_iter_init(&stacks, cause->by_stack);
         g_hash_table_iter_next(&stacks, &key, &time_ns);) {
        uint32_t stack = GPOINTER_TO_UINT(key);
        int64_t line_ns =
            *(int64_t *)g_hash_table_lookup(by_line, label_of(causes->symbols, cause, stack));
        int64_t stack_ns = *(int64_t *)time_ns;
        /* The lower stack wins a tie, so that the table's order does not show. */
        bool wins_on_its_own =
            stack_ns > best_stack_ns || (stack_ns == best_stack_ns && stack < cause->stack);
        if (line_ns > best_line_ns || (line_ns == best_line_ns && wins_on_its_own)) {
            best_line_ns = line_ns;
            best_stack_ns = stack_ns;
            cause->stack = stack;
        }
    }
    cause->site = site_of(causes->symbols, cause, cause->stack);
    /* A lambda has no name but its place. */
    if (cause->site && (g_str_has_prefix(cause->name, "<") || strstr(cause->name, "operator()")))
        cause->name = cause->site->label;
    /* The module that an import had got to says nothing more than its name. */
    if (cause->kind != HOST_IMPORT)
        cause->via = symbols_via(causes->symbols, cause->stack,
                                 purpose_of(causes->purposes, cause->stack).frame);
}

GPtrArray *host_causes_finish(struct host_causes *causes) {
    GPtrArray *all = causes->all;
    POINTERS_EACH(struct host_cause, cause, all) {
        if (cause->kind == HOST_CODE && !g_str_equal(cause->name, CAUSE_NO_STACK))
            cause->kind = kind_of_code(cause);
        settle_site(causes, cause);
    }
    g_hash_table_unref(causes->by_key);
    g_hash_table_unref(causes->detours);
    g_clear_pointer(&causes->calling_lines, g_hash_table_unref);
    g_free(causes);
    return all;
}

const char *host_cause_activity(const struct host_cause *cause) {
    static const char *const words[HOST_KIND_COUNT] = {
        [HOST_IMPORT] = "importing",
        [HOST_COMPILE] = "compiling",
        [HOST_WEIGHTS] = "reading weights",
        [HOST_INPUT] = "getting input",
        [HOST_IO] = "in I/O",
        [HOST_GC] = "in garbage collection",
        [HOST_LOCK] = "waiting for a lock",
        [HOST_CODE] = "in host code",
        [HOST_FRAMEWORK] = "in libraries' host code",
        [HOST_SLEEP] = "asleep",
        [HOST_WAIT] = "waiting",
        [HOST_IDLE] = "idle",
    };
    if (!cause->name || cause->kind == HOST_GC || cause->kind == HOST_SLEEP)
        return words[cause->kind];
    g_autofree char *text = cause->kind == HOST_CODE
                                ? g_strdup_printf("in %s", cause->name)
                                : g_strdup_printf("%s (%s)", words[cause->kind], cause->name);
    return g_intern_string(text);
}

const char *host_kind_name(enum host_kind kind) {
    static const char *const names[HOST_KIND_COUNT] = {
        "import", "compile", "weights",   "input", "io",   "garbage_collection",
        "lock",   "code",    "framework", "sleep", "wait", "idle"};
    return names[kind];
}

const char *run_phase_name(enum run_phase phase) {
    static const char *const names[] = {"before_loop", "loop", "after_loop"};
    return names[phase];
}
