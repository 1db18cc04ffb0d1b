/* Picks the level of a stack that is the user's own, and names the library between it and CUDA. */
#include <inttypes.h>

#include "symbols/internal.h"
#include "symbols/names.h"

#define TAIL_CALL_ADVICE                                                                           \
    "Building with -g -fno-optimize-sibling-calls (for nvcc, after -Xcompiler) would give it."

struct search {
    const struct level *own;
    const char *library;    /* the outermost library that the user's code called */
    uint32_t entry_frame;   /* where that was entered, if it is a module that is still unopened */
    const char *entry;      /* its entry function, where the module is open */
    const char *inner_stub; /* nvcc's, if the last level was one */
    bool is_past_kernel;
    const struct level *gap; /* the innermost: the call may have been made further in than own */
};

static GHashTable *kernel_names(const struct model *model) {
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree bool *is_kernel = g_new0(bool, model->strings->len);
    for (uint32_t i = 0; i < model->details->len; i++)
        is_kernel[MODEL_AT(model, details, op_detail, i)->name] = true;
    for (uint32_t i = 0; i < model->args->len; i++)
        is_kernel[MODEL_AT(model, args, call_args, i)->symbol] = true;
    for (string_id id = 1; id < model->strings->len; id++)
        if (is_kernel[id])
            g_hash_table_add(names, (char *)model_string(model, id));
    return names;
}

/* Whether the stub's name, such as __device_stub__Z5scalePf, spells the function's. */
static bool is_stub_of(const char *stub, const char *function) {
    g_autofree char *plain = names_plain(function);
    const char *name = strrchr(plain, ':') ? strrchr(plain, ':') + 1 : plain;
    g_autofree char *mangled = g_strdup_printf("%zu%s", strlen(name), name);
    g_autofree char *wrapped = g_strdup_printf("__device_stub_%s<", name);
    return strstr(stub, mangled) || strstr(stub, wrapped);
}

/* nvcc gives each kernel a host function of the same name, whose line is the kernel's own. */
static bool is_kernel_wrapper(struct symbols *symbols, const struct search *search,
                              const struct level *level) {
    if (search->is_past_kernel || !level->raw_function || !level->frame.module)
        return false;
    if (!symbols->kernels)
        symbols->kernels = kernel_names(symbols->model);
    bool is_mangled = g_str_has_prefix(level->raw_function, "_Z");
    return (is_mangled && g_hash_table_contains(symbols->kernels, level->raw_function)) ||
           (search->inner_stub && is_stub_of(search->inner_stub, level->frame.function));
}

static void pass_level(struct symbols *symbols, struct search *search, const struct level *level,
                       enum owner accepted) {
    const char *function = level->frame.function;
    bool is_stub = function && strstr(function, "__device_stub_");
    bool is_candidate = level->origin.owner == accepted && !is_stub;
    if (is_candidate && is_kernel_wrapper(symbols, search, level)) {
        search->is_past_kernel = true;
    } else if (is_candidate) {
        search->own = level;
    } else if (level->origin.library) {
        search->library = level->origin.library;
        search->entry = function;
        search->entry_frame = MODEL_NONE;
    }
    search->inner_stub = is_stub ? function : NULL;
}

static void pass_levels(struct symbols *symbols, struct search *search, const GArray *levels,
                        enum owner accepted) {
    for (uint32_t i = 0; i < levels->len && !search->own; i++) {
        const struct level *level = &g_array_index(levels, struct level, i);
        if (level->is_gap)
            search->gap = search->gap ?: level;
        else
            pass_level(symbols, search, level, accepted);
    }
}

/* Walks outwards to the first level with that owner. Of a library, only the entry is looked up. */
static void search_chain(struct symbols *symbols, struct search *search, uint32_t frame,
                         enum owner accepted) {
    if (frame != MODEL_NONE)
        pass_levels(symbols, search, symbols_removed_levels(symbols, frame, SIDE_INNER), accepted);
    for (int depth = 0; frame != MODEL_NONE && depth < STACK_MAX_DEPTH && !search->own; depth++) {
        struct origin module = symbols_module_origin(symbols, frame);
        if (module.library) {
            search->library = module.library;
            search->entry_frame = frame;
        } else if (module.owner == OWNER_USER) {
            pass_levels(symbols, search, symbols_levels(symbols, frame), accepted);
        }
        if (!search->own)
            pass_levels(symbols, search, symbols_removed_levels(symbols, frame, SIDE_OUTER),
                        accepted);
        frame = symbols_caller(symbols, frame);
    }
}

/* An operator such as `a @ b` enters a framework with no Python frame of the framework's. */
static const char *outermost_native_library(const struct symbols *symbols, uint32_t frame) {
    const char *library = NULL;
    for (int depth = 0; frame != MODEL_NONE && depth < STACK_MAX_DEPTH; depth++) {
        struct origin module = symbols_module_origin(symbols, frame);
        library = module.library ? module.library : library;
        frame = symbols_caller(symbols, frame);
    }
    return library;
}

static struct search search_stack(struct symbols *symbols, const struct model_stack *stack) {
    /* An installed application, such as a model server, has no script outside site-packages. */
    static const enum owner script_owners[] = {OWNER_USER, OWNER_PACKAGE};
    for (size_t i = 0; i < G_N_ELEMENTS(script_owners); i++) {
        struct search search = {.entry_frame = MODEL_NONE};
        search_chain(symbols, &search, stack->script, script_owners[i]);
        if (search.own && !search.library)
            search.library = outermost_native_library(symbols, stack->native);
        if (search.own)
            return search;
    }
    struct search search = {.entry_frame = MODEL_NONE};
    search_chain(symbols, &search, stack->native, OWNER_USER);
    return search;
}

static void note_missing_line(struct symbols *symbols, const struct level *level) {
    const char *name = level->frame.module;
    enum found found = FOUND_SAME;
    if (!level->is_packed)
        finder_binary(symbols->finder, level->module, &found);
    if (found == FOUND_CHANGED)
        symbols_note(symbols,
                     "%s has been rebuilt since the run, so its call sites have no names. Record "
                     "again, or give the old build's folder with --binaries.",
                     name);
    else if (found == FOUND_NOTHING)
        symbols_note(symbols,
                     "%s is not on this machine, so its call sites have no names. Give its folder "
                     "with --binaries, or run `gputrace-analyze pack` where it was recorded.",
                     name);
    else if (!level->frame.function)
        symbols_note(symbols,
                     "%s is stripped, so a call site is only an offset, which may lie in a static "
                     "CUDA runtime. Building it with -g and not stripping it would give the line.",
                     name);
    else
        symbols_note(symbols,
                     "%s has no line numbers, so call sites name only the function. Building it "
                     "with -g would give the line, and does not slow it down.",
                     name);
}

static char *label_of(const struct source_frame *frame) {
    if (frame->file && frame->line)
        return g_strdup_printf("%s:%u", basename(frame->file), frame->line);
    if (frame->function || !frame->module)
        return g_strdup(frame->function ? frame->function
                                        : basename(frame->file ? frame->file : "?"));
    return g_strdup_printf("%s+0x%" PRIx64, frame->module, frame->offset);
}

/* Libraries hide their versions in inline namespaces: thrust::THRUST_300001_SM_900_NS::sort. */
static const char *entry_of(struct symbols *symbols, const struct search *search) {
    const char *function = search->entry;
    if (search->entry_frame != MODEL_NONE)
        function = g_array_index(symbols_levels(symbols, search->entry_frame), struct level, 0)
                       .frame.function;
    if (!function)
        return NULL;
    g_autofree char *plain = names_plain(function);
    g_auto(GStrv) scopes = g_strsplit(plain, "::", -1);
    GString *entry = g_string_new(NULL);
    for (char **scope = scopes; *scope; scope++)
        if (!scope[1] || !(g_str_has_suffix(*scope, "_NS") || g_str_has_prefix(*scope, "CUB_") ||
                           g_str_equal(*scope, "detail")))
            g_string_append_printf(entry, "%s%s", entry->len ? "::" : "", *scope);
    return symbols_take(symbols, g_string_free(entry, FALSE));
}

static const struct site *intern_site(struct symbols *symbols, const struct search *search) {
    const struct source_frame *frame = &search->own->frame;
    const char *label = symbols_take(symbols, label_of(frame));
    if (search->gap && search->gap->candidates)
        symbols_note(symbols,
                     "Calls shown at %s may have been made at %s: a tail call left no trace of "
                     "the line. " TAIL_CALL_ADVICE,
                     label, search->gap->candidates);
    else if (search->gap || (search->own->is_removed && !frame->line))
        symbols_note(symbols,
                     "Calls shown at %s were made %s, by a tail call that left no trace of its "
                     "line. " TAIL_CALL_ADVICE,
                     label, frame->line ? "in a function that it calls" : "in or below it");
    const char *place = frame->file ? frame->file : frame->module;
    g_autofree char *key = g_strjoin("\n", label, place ? place : "", search->library, NULL);
    struct site *site = g_hash_table_lookup(symbols->sites_by_key, key);
    if (site) {
        /* Without a line, one site stands for all of a function's calls into the library. */
        if (site->entry && !frame->line && site->entry != entry_of(symbols, search))
            site->entry = NULL;
        return site;
    }
    site = g_new(struct site, 1);
    *site = (struct site){*frame, label, symbols_source_text(symbols, search->own), search->library,
                          entry_of(symbols, search)};
    if (!frame->line && frame->module && !search->own->is_removed)
        note_missing_line(symbols, search->own);
    g_hash_table_insert(symbols->sites_by_key, g_steal_pointer(&key), site);
    return site;
}

const struct site *symbols_site(struct symbols *symbols, uint32_t stack) {
    if (stack == MODEL_NONE)
        return NULL;
    if (!symbols->has_sought_site[stack]) {
        symbols->has_sought_site[stack] = true;
        struct search search = search_stack(symbols, model_stack(symbols->model, stack));
        symbols->sites[stack] = search.own ? intern_site(symbols, &search) : NULL;
    }
    return symbols->sites[stack];
}

const struct site *symbols_calling_site(struct symbols *symbols, uint32_t stack) {
    uint32_t innermost = model_stack(symbols->model, stack)->script;
    struct search search = {.entry_frame = MODEL_NONE};
    if (innermost != MODEL_NONE)
        search_chain(symbols, &search, symbols_caller(symbols, innermost), OWNER_USER);
    return search.own ? intern_site(symbols, &search) : NULL;
}

bool symbols_is_through(struct symbols *symbols, uint32_t stack, const char *library) {
    if (stack == MODEL_NONE)
        return false;
    uint32_t frame = model_stack(symbols->model, stack)->native;
    for (int depth = 0; frame != MODEL_NONE && depth < STACK_MAX_DEPTH; depth++) {
        if (g_strcmp0(symbols_module_origin(symbols, frame).library, library) == 0)
            return true;
        frame = symbols_caller(symbols, frame);
    }
    return false;
}
