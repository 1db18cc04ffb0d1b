#include "cupti/callbacks.h"

#include "base/arch.h"
#include "cupti/call_kinds.h"

enum {
    MAX_CALLBACK_ID = 1536,
    /* Any runtime call can trigger start-up, but most of those made are cudaGetDevice and its like.
     */
    MAX_IDLE_CALLS = 64,
};

struct callback {
    struct call_type type;
    atomic_uint idle_count;
    bool is_wanted;
};

static CUpti_SubscriberHandle subscriber;
static struct callback runtime_callbacks[MAX_CALLBACK_ID], driver_callbacks[MAX_CALLBACK_ID];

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
        callbacks[id].is_wanted = domain == CUPTI_CB_DOMAIN_RUNTIME_API || type->kind == CALL_MODULE_LOAD ||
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
    cupti.EnableCallback(is_enabled, subscriber, domain, id);
    if (!is_enabled)
        call_type_silenced(&callback->type);
}

void callbacks_enable(bool is_enabled) {
    for (uint32_t id = 1; id < MAX_CALLBACK_ID; id++) {
        set_enabled(CUPTI_CB_DOMAIN_RUNTIME_API, id, is_enabled);
        set_enabled(CUPTI_CB_DOMAIN_DRIVER_API, id, is_enabled);
    }
}

void callbacks_prune(void) {
    for (uint32_t id = 1; id < MAX_CALLBACK_ID; id++) {
        if (runtime_callbacks[id].idle_count >= MAX_IDLE_CALLS) {
            set_enabled(CUPTI_CB_DOMAIN_RUNTIME_API, id, false);
            runtime_callbacks[id].is_wanted = false;
        }
    }
}
