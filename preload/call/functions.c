#include "call/functions.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/arch.h"
#include "base/table.h"
#include "call/driver.h"
#include "format/hash.h"

enum {
    CACHE_SIZE = 128,
    MAX_PARAMETERS = 24,
    HASH_BITS = 16,
};
#define LOWEST_ADDRESS (UINT64_C(1) << 32)
#define ADDRESS_LIMIT (UINT64_C(1) << 57)

/* Packed into a table's value. */
union function {
    uint64_t packed;
    struct {
        uint32_t symbol;
        uint32_t word_parameters : MAX_PARAMETERS; /* a bit for each of 8 bytes */
        uint32_t is_known : 1, is_kernel : 1, has_parameters : 1;
    };
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table functions;
static atomic_uint generation;

static ARCH_THREAD_LOCAL struct {
    unsigned generation;
    struct cached_function {
        const void *handle;
        union function function;
    } entries[CACHE_SIZE];
} cache;

static inline union function *find(const void *handle) {
    unsigned now = atomic_load_explicit(&generation, memory_order_acquire);
    if (cache.generation != now) {
        memset(cache.entries, 0, sizeof cache.entries);
        cache.generation = now;
    }
    struct cached_function *entry = &cache.entries[hash_word(0, (uintptr_t)handle) % CACHE_SIZE];
    if (entry->handle != handle) {
        pthread_mutex_lock(&lock);
        *entry = (struct cached_function){handle, {table_get(&functions, (uintptr_t)handle)}};
        pthread_mutex_unlock(&lock);
    }
    return &entry->function;
}

bool function_found(const void *handle, uint32_t symbol, bool is_kernel) {
    union function *known = find(handle);
    if (known->is_known && known->symbol == symbol)
        return true;
    union function function = {.symbol = symbol, .is_known = true, .is_kernel = is_kernel};
    pthread_mutex_lock(&lock);
    union function before = {table_get(&functions, (uintptr_t)handle)};
    if (!before.is_known || before.symbol != symbol) {
        table_set(&functions, (uintptr_t)handle, function.packed);
        atomic_fetch_add(&generation, before.is_known);
    }
    known->packed = table_get(&functions, (uintptr_t)handle);
    pthread_mutex_unlock(&lock);
    return false;
}

void functions_unloaded(void) {
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < functions.capacity; i++) {
        union function function = {functions.slots[i].value};
        function.has_parameters = false;
        functions.slots[i].value = function.packed;
    }
    atomic_fetch_add(&generation, 1);
    pthread_mutex_unlock(&lock);
}

uint32_t function_symbol(const void *handle) {
    return find(handle)->symbol;
}

static __attribute__((noinline)) void learn_parameters(void *handle, union function *function) {
    parameter_query query =
        function->is_kernel ? driver.kernel_parameter : driver.function_parameter;
    size_t offset_bytes;
    size_t size_bytes;
    function->word_parameters = 0;
    for (size_t i = 0; i < MAX_PARAMETERS && !query(handle, i, &offset_bytes, &size_bytes); i++)
        function->word_parameters |= (size_bytes == sizeof(uint64_t)) << i;
    function->has_parameters = true;
    pthread_mutex_lock(&lock);
    table_set(&functions, (uintptr_t)handle, function->packed);
    pthread_mutex_unlock(&lock);
}

uint64_t function_pointer_hashes(void *handle, void *const *arguments) {
    union function *function = find(handle);
    if (!arguments || !function->is_known)
        return 0;
    if (!function->has_parameters)
        learn_parameters(handle, function);
    uint64_t hashes = 0;
    unsigned shift = 0;
    for (uint32_t left = function->word_parameters; left && shift < 64; left &= left - 1) {
        uint64_t value;
        memcpy(&value, arguments[__builtin_ctz(left)], sizeof value);
        if (value < LOWEST_ADDRESS || value >= ADDRESS_LIMIT)
            continue;
        hashes |= (hash_word(0, value) >> (64 - HASH_BITS) ?: 1) << shift;
        shift += HASH_BITS;
    }
    return hashes;
}
