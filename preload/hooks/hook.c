#include "hooks/hook.h"

#include <dlfcn.h>
#include <stdlib.h>

/* What one call site would have reached. */
struct route {
    const void *caller;
    void *target;
    struct route *next;
};

static void add_route(struct hook *hook, const void *caller, void *target) {
    struct route *route = malloc(sizeof *route);
    if (!route)
        return;
    *route = (struct route){caller, target, hook->routes};
    while (!atomic_compare_exchange_weak(&hook->routes, &route->next, route)) {
    }
}

void *hook_find_linked_target(struct hook *hook, const void *caller) {
    for (const struct route *route = hook->routes; route; route = route->next)
        if (route->caller == caller)
            return route->target;
    /* After a tail call the return address is not in the library that linked to the symbol. */
    void *target = loader_next_symbol(hook->symbol, caller) ?: loader_any_symbol(hook->symbol);
    if (!target)
        return NULL;
    /* A process has one driver, but each of its plugins may bring an MPI or a CUPTI. */
    bool is_drivers = hook->since_version != 0;
    if (is_drivers || loader_symbol(RTLD_NEXT, hook->symbol))
        hook->linked_target = target;
    else
        add_route(hook, caller, target);
    loader_keep(target);
    return target;
}
