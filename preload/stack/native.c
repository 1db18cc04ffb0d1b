/*
 * Unwinding takes microseconds, so each thread remembers where on its stack the return addresses of
 * a call site lay. If they are all still there, under the same stack pointer, it is the same stack.
 */
#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <libunwind.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arch.h"
#include "base/clock.h"
#include "base/loader.h"
#include "base/say.h"
#include "format/hash.h"
#include "sink/definitions.h"
#include "sink/lane.h"
#include "stack/modules.h"
#include "stack/stack.h"

#define LIBUNWIND "libunwind.so.8"
#define QUOTED(name) #name
#define SYMBOL_NAME(macro) QUOTED(macro)

enum {
    MAX_DEPTH = 64,
    BUCKET_COUNT = 512,
    MAX_CACHE_BYTES = 16 << 20, /* over all threads */
    /* A slot holds a return address and, above it, how many words it lies beyond the last. */
    ADDRESS_BITS = 48,
};
#define ADDRESS_MASK ((UINT64_C(1) << ADDRESS_BITS) - 1)

struct site {
    const char *sp;
    struct site *successor; /* what came next last time: in a loop, the first guess is right */
    struct site *next_in_bucket;
    uint32_t frame, depth;
    uint64_t slots[];
};

struct site_cache {
    struct site *latest;
    unsigned long long unload_count;
    struct site *buckets[BUCKET_COUNT];
    struct module_map modules;
    size_t size_bytes;
};

static struct {
    int (*get_context)(unw_context_t *);
    int (*init_local)(unw_cursor_t *, unw_context_t *);
    int (*step)(unw_cursor_t *);
    int (*get_register)(unw_cursor_t *, int, unw_word_t *);
    void (*flush_cache)(unw_addr_space_t, unw_word_t, unw_word_t);
    const unw_addr_space_t *space;
} unwind;

static unsigned max_depth; /* 0 without libunwind */
static atomic_size_t cached_bytes;
static atomic_ullong unload_count;
static pthread_key_t thread_end_key;
static ARCH_THREAD_LOCAL struct site_cache *own_cache;

/* A child forked during an unwind would inherit the loader's list locked, and hang in dlopen(). */
static pthread_rwlock_t fork_gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static ARCH_THREAD_LOCAL bool holds_fork_gate;

/* Bounded, since a signal handler may fork in the middle of its own thread's unwind. */
static void before_fork(void) {
    struct timespec deadline = clock_deadline(CLOCK_REALTIME, NS_PER_S);
    holds_fork_gate = max_depth && pthread_rwlock_timedwrlock(&fork_gate, &deadline) == 0;
}

/* Bounded, since another fork handler may be waiting for a lock that this thread holds. */
static bool enter_fork_gate(void) {
    struct timespec deadline = clock_deadline(CLOCK_REALTIME, NS_PER_S);
    return pthread_rwlock_timedrdlock(&fork_gate, &deadline) == 0;
}

static void after_fork_in_parent(void) {
    if (holds_fork_gate)
        pthread_rwlock_unlock(&fork_gate);
}

static void after_fork_in_child(void) {
    max_depth = 0;
}

static void forget_sites(struct site_cache *cache) {
    for (size_t i = 0; i < BUCKET_COUNT; i++) {
        for (struct site *site; (site = cache->buckets[i]); free(site))
            cache->buckets[i] = site->next_in_bucket;
    }
    atomic_fetch_sub(&cached_bytes, cache->size_bytes);
    cache->size_bytes = 0;
    cache->latest = NULL;
}

static void end_thread(void *data) {
    struct site_cache *cache = data;
    own_cache = NULL;
    forget_sites(cache);
    buffer_release(&cache->modules.segments);
    free(cache);
}

/* Local, not linked: in the global scope it would take over the program's C++ unwinding. */
static void *load_libunwind(void) {
    char path[PATH_MAX];
    const char *own = loader_own_path();
    snprintf(path, sizeof path, "%.*s" LIBUNWIND, (int)(basename(own) - own), own);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return library ? library : dlopen(LIBUNWIND, RTLD_NOW | RTLD_LOCAL);
}

void stack_native_open(unsigned depth) {
    void *library = load_libunwind();
    if (!library) {
        say_verbose("no call sites: %s", dlerror());
        define_note("Call sites were not recorded, because " LIBUNWIND " could not be loaded.");
        return;
    }
    unwind.get_context = loader_symbol(library, SYMBOL_NAME(unw_tdep_getcontext));
    unwind.init_local = loader_symbol(library, SYMBOL_NAME(unw_init_local));
    unwind.step = loader_symbol(library, SYMBOL_NAME(unw_step));
    unwind.get_register = loader_symbol(library, SYMBOL_NAME(unw_get_reg));
    unwind.flush_cache = loader_symbol(library, SYMBOL_NAME(unw_flush_cache));
    unwind.space = loader_symbol(library, SYMBOL_NAME(unw_local_addr_space));
    /* The shared cache blocks signals, with two system calls for every frame. */
    int (*set_caching)(unw_addr_space_t, unw_caching_policy_t) =
        loader_symbol(library, SYMBOL_NAME(unw_set_caching_policy));
    if (set_caching && unwind.space)
        set_caching(*unwind.space, UNW_CACHE_PER_THREAD);
    if (unwind.get_context && unwind.init_local && unwind.step && unwind.get_register &&
        unwind.flush_cache && unwind.space && pthread_key_create(&thread_end_key, end_thread) == 0)
        max_depth = depth < MAX_DEPTH ? depth : MAX_DEPTH;
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/* Inner frames first: each that matches vouches for the next slot being on this stack. */
ARCH_UNSANITIZED static inline bool is_current(const struct site *site, const char *sp) {
    if (site->sp != sp)
        return false;
    const uintptr_t *at = ARCH_RETURN_SLOT(sp);
    for (uint32_t i = 0; i < site->depth; i++) {
        at += site->slots[i] >> ADDRESS_BITS;
        if (*at != (site->slots[i] & ADDRESS_MASK))
            return false;
    }
    return true;
}

/* Ends at a frame that cannot be checked later, such as a signal handler's or a huge one. */
ARCH_UNSANITIZED static uint32_t unwind_slots(const char *caller_sp, uint64_t *slots) {
    unw_context_t context;
    unw_cursor_t cursor;
    if (unwind.get_context(&context) != 0 || unwind.init_local(&cursor, &context) != 0)
        return 0;
    const uintptr_t *at = ARCH_RETURN_SLOT(caller_sp);
    unw_word_t previous_sp = (unw_word_t)caller_sp;
    uint32_t depth = 0;
    while (depth < max_depth && unwind.step(&cursor) > 0) {
        unw_word_t ip = 0;
        unw_word_t sp = 0;
        unwind.get_register(&cursor, UNW_REG_IP, &ip);
        unwind.get_register(&cursor, UNW_REG_SP, &sp);
        if (!depth && sp < previous_sp)
            continue;
        uint64_t words = (sp - previous_sp) / sizeof *at;
        if (words >> (64 - ADDRESS_BITS) || ip > ADDRESS_MASK || !ip || at[words] != ip)
            break;
        at += words;
        previous_sp = sp;
        slots[depth++] = words << ADDRESS_BITS | ip;
    }
    return depth;
}

static struct site *add_site(struct site_cache *cache, struct site **bucket, const char *sp) {
    uint64_t slots[MAX_DEPTH];
    uint32_t depth = unwind_slots(sp, slots);
    size_t size_bytes = sizeof(struct site) + depth * sizeof *slots;
    struct site *site = malloc(size_bytes);
    if (!site)
        return NULL;
    if (atomic_fetch_add(&cached_bytes, size_bytes) > MAX_CACHE_BYTES)
        forget_sites(cache);
    cache->size_bytes += size_bytes;
    *site = (struct site){.sp = sp, .next_in_bucket = *bucket, .depth = depth};
    memcpy(site->slots, slots, depth * sizeof *slots);
    *bucket = site;

    module_map_refresh(&cache->modules);
    while (depth--) {
        struct record_frame frame = {.caller = site->frame};
        module_map_place(&cache->modules, slots[depth] & ADDRESS_MASK, &frame);
        /* Outer frames alone would name the wrong line. */
        if (!(site->frame = define_frame(&frame)))
            break;
    }
    return site;
}

/* libunwind reads and writes a pipe, where a pending cancellation would end the thread. */
static __attribute__((noinline)) struct site *learn_site(struct site_cache *cache,
                                                         struct site **bucket, const char *sp) {
    uint64_t start_ns = clock_now_ns();
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    bool is_locked = enter_fork_gate();
    struct site *site = add_site(cache, bucket, sp);
    if (is_locked)
        pthread_rwlock_unlock(&fork_gate);
    pthread_setcancelstate(cancel_state, NULL);
    lane_append_tracer_span(start_ns);
    return site;
}

static struct site *find_site(struct site_cache *cache, const char *sp) {
    struct site **bucket = &cache->buckets[hash_word(0, (uintptr_t)sp) % BUCKET_COUNT];
    for (struct site *site = *bucket; site; site = site->next_in_bucket)
        if (is_current(site, sp))
            return site;
    return learn_site(cache, bucket, sp);
}

void stack_native_note_unloads(void) {
    if (!max_depth)
        return;
    bool is_locked = enter_fork_gate();
    unsigned long long count = module_unload_count();
    if (is_locked)
        pthread_rwlock_unlock(&fork_gate);
    if (count != unload_count) {
        unwind.flush_cache(*unwind.space, 0, 0);
        unload_count = count;
    }
}

uint32_t stack_native(const char *caller_sp) {
    struct site_cache *cache = own_cache;
    if (!cache) {
        if (!max_depth || !(cache = own_cache = calloc(1, sizeof *cache)))
            return 0;
        pthread_setspecific(thread_end_key, cache);
    }
    if (cache->unload_count != unload_count) {
        cache->unload_count = unload_count;
        forget_sites(cache);
    }
    struct site *site = cache->latest ? cache->latest->successor : NULL;
    if (!site || !is_current(site, caller_sp)) {
        site = find_site(cache, caller_sp);
        if (cache->latest)
            cache->latest->successor = site;
    }
    cache->latest = site;
    return site ? site->frame : 0;
}
