#include "base/loader.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arch.h"

/* The dlsym hook can run before a sanitizer's runtime is ready. */
ARCH_UNSANITIZED dlsym_function loader_real_dlsym(void) {
    static _Atomic(dlsym_function) real;
    dlsym_function found = atomic_load_explicit(&real, memory_order_relaxed);
    if (!found) {
        found = (dlsym_function)dlvsym(RTLD_NEXT, "dlsym", ARCH_FIRST_GLIBC_VERSION);
        atomic_store_explicit(&real, found, memory_order_relaxed);
    }
    return found;
}

ARCH_UNSANITIZED void *loader_symbol(void *handle, const char *name) {
    /* Volatile, so that this is no tail call: RTLD_NEXT must count from this library. */
    void *volatile symbol = loader_real_dlsym()(handle, name);
    return symbol;
}

static const char *library_at(const void *address) {
    Dl_info info;
    return dladdr(address, &info) && info.dli_fname ? info.dli_fname : "";
}

/* In a loaded library, or one that it needs. */
static void *symbol_under(const char *path, const char *name) {
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return NULL;
    void *symbol = loader_symbol(library, name);
    dlclose(library);
    return symbol && !loader_is_own(symbol) ? symbol : NULL;
}

void *loader_next_symbol(const char *name, const void *caller) {
    return loader_symbol(RTLD_NEXT, name) ?: symbol_under(library_at(caller), name);
}

struct listing {
    size_t to_skip;
    char *path;
};

static int copy_nth(struct dl_phdr_info *info, size_t size_bytes, void *data) {
    (void)size_bytes;
    struct listing *listing = data;
    if (listing->to_skip--)
        return 0;
    listing->path = strdup(info->dlpi_name);
    return 1;
}

/* One library a pass, since dlopen() inside dl_iterate_phdr() can deadlock. */
void *loader_any_symbol(const char *name) {
    void *symbol = NULL;
    for (size_t i = 0; !symbol; i++) {
        struct listing listing = {i};
        dl_iterate_phdr(copy_nth, &listing);
        if (!listing.path)
            break;
        symbol = symbol_under(listing.path, name);
        free(listing.path);
    }
    return symbol;
}

void loader_keep(const void *address) {
    dlopen(library_at(address), RTLD_LAZY | RTLD_NOLOAD);
}

const char *loader_own_path(void) {
    return library_at((const void *)loader_own_path);
}

bool loader_is_own(const void *address) {
    return library_at(address) == loader_own_path();
}

static bool is_named(const char *path, const char *prefix) {
    return strncmp(basename(path), prefix, strlen(prefix)) == 0;
}

bool loader_is_in(const void *address, const char *prefix) {
    return is_named(library_at(address), prefix);
}

struct search {
    const char *prefix;
    char *path;
    size_t size_bytes;
};

static int copy_if_named(struct dl_phdr_info *info, size_t size_bytes, void *data) {
    (void)size_bytes;
    const struct search *search = data;
    if (!is_named(info->dlpi_name, search->prefix))
        return 0;
    snprintf(search->path, search->size_bytes, "%s", info->dlpi_name);
    return 1;
}

bool loader_find_loaded(const char *prefix, char *path, size_t size_bytes) {
    return dl_iterate_phdr(copy_if_named, &(struct search){prefix, path, size_bytes});
}
