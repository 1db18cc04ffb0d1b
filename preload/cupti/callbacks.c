#include "cupti/callbacks.h"

#include <pthread.h>

#include "base/arch.h"
#include "cupti/call_kinds.h"

enum {
    MAX_CALLBACK_ID = 1536,
    /* Any runtime call can trigger start-up, but most of those made are cudaGetDevice and its like.
     */
    MAX_IDLE_CALLS = 64,
    ROUTINE_LAUNCHES = 2000,
};

struct callback {
    struct call_type type;
    atomic_uint idle_count;
    atomic_bool has_succeeded; /* as a launch, so that its name has been learnt */
    bool is_wanted;
};

static CUpti_SubscriberHandle subscriber;
static struct callback runtime_callbacks[MAX_CALLBACK_ID], driver_callbacks[MAX_CALLBACK_ID];

static atomic_uint routine_launch_count;
static atomic_bool has_launch_failed;

/* Callbacks never take it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool are_enabled, are_launches_pruned;

static void count_launch(struct callback *callback, int result) {
    if (result)
        has_launch_failed = true;
    else if (!atomic_load_explicit(&callback->has_succeeded, memory_order_relaxed))
        callback->has_succeeded = true;
    if (atomic_load_explicit(&routine_launch_count, memory_order_relaxed) < ROUTINE_LAUNCHES)
        routine_launch_count++;
}

static void CUPTIAPI on_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                             const void *content) {
    (void)unused;
    const CUpti_CallbackData *data = content;
    bool is_runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    if (id >= MAX_CALLBACK_ID || (!is_runtime && domain != CUPTI_CB_DOMAIN_DRIVER_API))
        return;
    struct callback *callback = is_runtime ? &runtime_callbacks[id] : &driver_callbacks[id];
    if (data->callbackSite == CUPTI_API_ENTER) {
        (is_runtime ? call_runtime_enter : call_driver_enter)(&callback->type, data->correlationId,
                                                              ARCH_CALLER_SP());
        return;
    }
    /* Calls of no kind may return something other than a status. */
    int result = callback->type.kind ? *(const int *)data->functionReturnValue : 0;
    if (is_runtime && callback->type.kind == CALL_LAUNCH)
        count_launch(callback, result);
    if (!call_outer_leave(&callback->type, result, &data->symbolName, ARCH_CALLER_SP()))
        atomic_fetch_add_explicit(&callback->idle_count, 1, memory_order_relaxed);
}

static void list_callbacks(CUpti_CallbackDomain domain, struct callback *callbacks) {
    for (uint32_t id = 1; id < MAX_CALLBACK_ID; id++) {
        const char *name = NULL;
        struct call_type *type = &callbacks[id].type;
        if (cupti.GetCallbackName(domain, id, &name) != CUPTI_SUCCESS || !name ||
            !call_type_from_name(type, name))
            continue;
        /* The driver's matter only where GPU work, or a load's JIT, needs tying to its call. */
        callbacks[id].is_wanted = domain == CUPTI_CB_DOMAIN_RUNTIME_API ||
                                  type->kind == CALL_MODULE_LOAD ||
                                  (type->kind >= CALL_LAUNCH && type->kind <= CALL_MEMSET);
    }
}

CUptiResult callbacks_subscribe(void) {
    list_callbacks(CUPTI_CB_DOMAIN_RUNTIME_API, runtime_callbacks);
    list_callbacks(CUPTI_CB_DOMAIN_DRIVER_API, driver_callbacks);
    return cupti.Subscribe(&subscriber, on_call, NULL);
}

void callbacks_unsubscribe(void) {
    cupti.Unsubscribe(subscriber);
}

static void set_enabled(CUpti_CallbackDomain domain, uint32_t id, bool is_enabled) {
    struct callback *callback =
        domain == CUPTI_CB_DOMAIN_RUNTIME_API ? &runtime_callbacks[id] : &driver_callbacks[id];
    if (!callback->is_wanted)
        return;
    if (!is_enabled)
        call_type_silence(&callback->type, true);
    cupti.EnableCallback(is_enabled, subscriber, domain, id);
    if (is_enabled)
        call_type_silence(&callback->type, false);
}

void callbacks_enable(bool is_enabled) {
    pthread_mutex_lock(&lock);
    for (uint32_t id = 1; id < MAX_CALLBACK_ID; id++) {
        set_enabled(CUPTI_CB_DOMAIN_RUNTIME_API, id, is_enabled);
        set_enabled(CUPTI_CB_DOMAIN_DRIVER_API, id, is_enabled);
    }
    are_launches_pruned = false;
    routine_launch_count = 0;
    are_enabled = is_enabled;
    pthread_mutex_unlock(&lock);
}

static void set_launches_pruned(bool are_pruned) {
    for (uint32_t id = 1; id < MAX_CALLBACK_ID; id++)
        if (runtime_callbacks[id].type.kind == CALL_LAUNCH && runtime_callbacks[id].has_succeeded)
            set_enabled(CUPTI_CB_DOMAIN_RUNTIME_API, id, !are_pruned);
    are_launches_pruned = are_pruned;
}

void callbacks_watch_launches(void) {
    pthread_mutex_lock(&lock);
    routine_launch_count = 0;
    if (are_launches_pruned)
        set_launches_pruned(false);
    pthread_mutex_unlock(&lock);
}

void callbacks_prune(void) {
    pthread_mutex_lock(&lock);
    for (uint32_t id = 1; id < MAX_CALLBACK_ID; id++) {
        if (runtime_callbacks[id].idle_count >= MAX_IDLE_CALLS) {
            set_enabled(CUPTI_CB_DOMAIN_RUNTIME_API, id, false);
            runtime_callbacks[id].is_wanted = false;
        }
    }
    if (are_enabled && !are_launches_pruned && !has_launch_failed &&
        routine_launch_count >= ROUTINE_LAUNCHES)
        set_launches_pruned(true);
    pthread_mutex_unlock(&lock);
}
