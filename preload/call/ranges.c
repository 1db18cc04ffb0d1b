#include "call/ranges.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/arch.h"
#include "base/clock.h"
#include "base/config.h"
#include "base/table.h"
#include "call/call.h"
#include "call/trigger.h"
#include "format/hash.h"
#include "sink/definitions.h"
#include "sink/lane.h"

enum {
    MAX_EARLY_RANGES = 4096,
    /* Ranges that a program forgets to end cost it nothing untraced, so they must not pile up. */
    MAX_PUSHED_RANGES = 1 << 14,
    MAX_STARTED_RANGES = 1 << 16,
    FLAG_THREAD_NAME = 0x80, /* among the early ranges only */
};

/* Its times are the monotonic clock's own, since the trace's origin may not be known yet. */
struct range {
    struct range *next;
    const char *domain;
    uint64_t start_ns, end_ns;
    uint32_t thread;
    uint8_t flags;
    bool is_region;
    char name[];
};

static ARCH_THREAD_LOCAL struct range *pushed;
static ARCH_THREAD_LOCAL unsigned pushed_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table started; /* so that a wrong or repeated id is harmless */
static uint64_t started_count, given_up_to;
static struct range *_Atomic early;
static atomic_uint early_count;

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void release_lock(void) {
    pthread_mutex_unlock(&lock);
}

static void guard_forks(void) {
    pthread_atfork(take_lock, release_lock, release_lock);
}

void ranges_open(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_forks);
}

char *range_keep_text(const char *text) {
    static struct table kept;
    uint64_t key = hash_bytes(text, strlen(text));
    pthread_mutex_lock(&lock);
    char *copy = (char *)table_get(&kept, key); /* NOLINT(performance-no-int-to-ptr) */
    if (!copy && (copy = strdup(text)))
        table_set(&kept, key, (uintptr_t)copy);
    pthread_mutex_unlock(&lock);
    return copy;
}

static struct range *range_new(const char *domain, const char *name, uint8_t flags) {
    int saved_errno = errno;
    size_t domain_bytes = domain ? strlen(domain) + 1 : 0;
    size_t name_bytes = strnlen(name, LANE_MAX_TEXT_BYTES);
    struct range *range = malloc(sizeof *range + domain_bytes + name_bytes + 1);
    if (range) {
        *range = (struct range){.domain = domain, .flags = flags};
        if (domain)
            *stpcpy(range->name, domain) = ':';
        *(char *)mempcpy(range->name + domain_bytes, name, name_bytes) = '\0';
        range->thread =
            capture_state == CAPTURE_ON ? lane_thread_id() : (uint32_t)syscall(SYS_gettid);
        range->is_region = !(flags & (RANGE_FLAG_MARK | FLAG_THREAD_NAME)) &&
                           (config_names_region(name) || config_names_region(range->name));
        if (range->is_region)
            trigger_named_range(true);
        range->start_ns = clock_read_ns(CLOCK_MONOTONIC);
    }
    errno = saved_errno;
    return range;
}

static void record(struct range *range) {
    if (range->flags & FLAG_THREAD_NAME) {
        define_thread(range->thread, range->name);
    } else if (capture_timing != TIMING_OUTSIDE_RANGE && range->start_ns >= clock_origin_ns) {
        struct record_range row = {range->end_ns - range->start_ns,
                                   range->start_ns - clock_origin_ns, range->thread,
                                   .flags = range->flags};
        lane_append_range(&row, range->name);
    }
}

static void finish(struct range *range) {
    if (!range)
        return;
    int saved_errno = errno;
    bool is_region = range->is_region;
    range->end_ns =
        range->flags & RANGE_FLAG_MARK ? range->start_ns : clock_read_ns(CLOCK_MONOTONIC);
    enum capture_state state = capture_state;
    if (state == CAPTURE_ASLEEP && atomic_fetch_add(&early_count, 1) < MAX_EARLY_RANGES) {
        range->next = early;
        while (!atomic_compare_exchange_weak(&early, &range->next, range)) {
        }
    } else {
        if (state == CAPTURE_ON)
            record(range);
        free(range);
    }
    if (is_region)
        trigger_named_range(false);
    errno = saved_errno;
}

static void give_up(struct range *range) {
    if (range)
        range->flags |= RANGE_FLAG_UNFINISHED;
    finish(range);
}

static void give_up_oldest_pushed(void) {
    struct range **link = &pushed;
    for (pushed_count = 0; pushed_count < MAX_PUSHED_RANGES / 2; pushed_count++)
        link = &(*link)->next;
    for (struct range *range; (range = *link); give_up(range))
        *link = range->next;
}

void range_push(const char *domain, const char *name) {
    struct range *range = range_new(domain, name, 0);
    if (range) {
        range->next = pushed;
        pushed = range;
        if (++pushed_count > MAX_PUSHED_RANGES)
            give_up_oldest_pushed();
    }
}

/* Each domain has a stack of its own. */
void range_pop(const char *domain) {
    struct range **link = &pushed;
    while (*link && (*link)->domain != domain)
        link = &(*link)->next;
    struct range *range = *link;
    if (!range)
        return;
    *link = range->next;
    pushed_count--;
    finish(range);
}

void range_mark(const char *domain, const char *name) {
    finish(range_new(domain, name, RANGE_FLAG_MARK));
}

static struct range *take_started_locked(uint64_t id) {
    uintptr_t range = table_get(&started, id);
    table_remove(&started, id);
    return (struct range *)range; /* NOLINT(performance-no-int-to-ptr) */
}

uint64_t range_start(const char *domain, const char *name) {
    struct range *range =
        capture_state == CAPTURE_OFF ? NULL : range_new(domain, name, RANGE_FLAG_START_END);
    if (!range)
        return 0;
    pthread_mutex_lock(&lock);
    uint64_t id = ++started_count;
    table_set(&started, id, (uintptr_t)range);
    struct range *oldest = NULL;
    while (started.count > MAX_STARTED_RANGES)
        oldest = take_started_locked(++given_up_to);
    pthread_mutex_unlock(&lock);
    give_up(oldest);
    return id;
}

void range_end(uint64_t id) {
    if (capture_state == CAPTURE_OFF)
        return;
    pthread_mutex_lock(&lock);
    struct range *range = take_started_locked(id);
    pthread_mutex_unlock(&lock);
    finish(range);
}

void range_name_thread(uint32_t thread, const char *name) {
    struct range *range = range_new(NULL, name, FLAG_THREAD_NAME);
    if (range)
        range->thread = thread;
    finish(range);
}

void ranges_record_early(void) {
    unsigned count = early_count;
    count_loss(LOSS_EARLY_RANGES, count > MAX_EARLY_RANGES ? count - MAX_EARLY_RANGES : 0);
    for (struct range *range = atomic_exchange(&early, NULL), *next; range; range = next) {
        next = range->next;
        record(range);
        free(range);
    }
}

void ranges_record_open(void) {
    for (struct range *range = pushed; range; range = range->next) {
        range->flags |= RANGE_FLAG_UNFINISHED;
        range->end_ns = clock_read_ns(CLOCK_MONOTONIC);
        record(range);
    }
}
