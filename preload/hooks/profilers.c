/* CUPTI serves one tool at a time. These are the calls by which another tool begins to use it. */
#include "base/arch.h"
#include "call/trigger.h"
#include "hooks/hook.h"

#define PROFILER_CALLS(X)                                                                          \
    X(cuptiSubscribe)                                                                              \
    X(cuptiSubscribe_v2)                                                                           \
    X(cuptiActivityEnable)                                                                         \
    X(cuptiActivityRegisterCallbacks)                                                              \
    X(cuptiActivityRegisterTimestampCallback)                                                      \
    X(cuptiFinalize)

enum {
#define X(name) HOOK_##name,
    PROFILER_CALLS(X)
#undef X
    HOOK_COUNT,
    RESULT_NOT_INITIALIZED = 15,
};

static struct hook hooks[HOOK_COUNT];

/* None takes more than four words. */
static int pass_on(int (*target)(long, long, long, long), long a, long b, long c, long d) {
    if (!target)
        return RESULT_NOT_INITIALIZED;
    trigger_hand_over();
    return target(a, b, c, d);
}

#define X(name)                                                                                    \
    ARCH_EXPORT int name(long a, long b, long c, long d);                                          \
    int name(long a, long b, long c, long d) {                                                     \
        return pass_on(hook_linked_target(&hooks[HOOK_##name], __builtin_return_address(0)), a, b, \
                       c, d);                                                                      \
    }                                                                                              \
    static int handed_##name(long a, long b, long c, long d) {                                     \
        return pass_on(hook_handed_target(&hooks[HOOK_##name]), a, b, c, d);                       \
    }
PROFILER_CALLS(X)
#undef X

#define X(name) {{#name}, #name, handed_##name},
static struct hook hooks[HOOK_COUNT] = {PROFILER_CALLS(X)};

const struct hook_list profiler_hooks = HOOK_LIST(hooks);
