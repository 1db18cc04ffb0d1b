/* dlclose, after which another library may take the addresses that stacks were remembered by. */
#include <dlfcn.h>

#include "base/arch.h"
#include "base/loader.h"
#include "call/call.h"
#include "stack/stack.h"

ARCH_EXPORT int dlclose(void *handle) {
    int (*target)(void *) = loader_symbol(RTLD_NEXT, "dlclose");
    int result = target(handle);
    if (capture_state == CAPTURE_ON)
        stack_native_note_unloads();
    return result;
}
