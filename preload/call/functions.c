#include "call/functions.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/arch.h"
#include "base/table.h"
#include "call/driver.h"
#include "format/codes.h"
#include "format/hash.h"

enum {
    CACHE_SIZE = 128,
    MAX_PARAMETERS = 12,
    /* A parameter's shape is its size in words, or SHAPE_NUMBER. 0 is one that is not read. */
    SHAPE_BITS = 3,
    MAX_STRUCT_WORDS = 6,
    SHAPE_NUMBER = 7,
};
#define INDEX_LIMIT (UINT64_C(1) << 29) /* floats lie above it, and are data, not indices */
#define LOWEST_ADDRESS (UINT64_C(1) << 32)
#define LEAST_LOWER_HALF (1u << 21)
#define ADDRESS_LIMIT (UINT64_C(1) << 57)

/* Packed into a table's value. */
union function {
    uint64_t packed;
    struct {
        uint64_t symbol : 24;
        uint64_t parameters : SHAPE_BITS *MAX_PARAMETERS;
        uint64_t is_known : 1, is_kernel : 1, has_parameters : 1;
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
    function->parameters = 0;
    for (size_t i = 0; i < MAX_PARAMETERS && !query(handle, i, &offset_bytes, &size_bytes); i++) {
        size_t word_count = size_bytes % sizeof(uint64_t) ? 0 : size_bytes / sizeof(uint64_t);
        uint64_t shape = size_bytes == sizeof(uint32_t)  ? SHAPE_NUMBER
                         : word_count > MAX_STRUCT_WORDS ? 0
                                                         : word_count;
        function->parameters |= shape << SHAPE_BITS * i;
    }
    function->has_parameters = true;
    pthread_mutex_lock(&lock);
    table_set(&functions, (uintptr_t)handle, function->packed);
    pthread_mutex_unlock(&lock);
}

/* In a struct, two packed integers are as large as an address, but their lower half is small. */
static inline bool looks_like_address(uint64_t value, bool is_alone) {
    return value >= LOWEST_ADDRESS && value < ADDRESS_LIMIT &&
           (is_alone || (uint32_t)value >= LEAST_LOWER_HALF);
}

static inline uint64_t shorten(uint64_t hash) {
    return hash >> (64 - LAUNCH_HASH_BITS) ?: 1;
}

uint64_t function_argument_hashes(void *handle, void *const *arguments, bool with_numbers) {
    union function *function = find(handle);
    if (!arguments || !function->is_known)
        return 0;
    if (!function->has_parameters)
        learn_parameters(handle, function);
    uint64_t hashes = 0;
    uint64_t numbers = 0;
    unsigned count = 0;
    for (uint64_t left = function->parameters; left; left >>= SHAPE_BITS, arguments++) {
        unsigned shape = left & SHAPE_NUMBER;
        for (unsigned word = 0; word < (shape == SHAPE_NUMBER ? 1 : shape); word++) {
            uint64_t value = 0;
            if (shape == SHAPE_NUMBER)
                memcpy(&value, *arguments, sizeof(uint32_t));
            else
                memcpy(&value, (const uint64_t *)*arguments + word, sizeof value);
            if (looks_like_address(value, shape == 1) && count < LAUNCH_POINTER_HASHES)
                hashes |= shorten(hash_word(0, value)) << LAUNCH_HASH_BITS * count++;
            else if (value < INDEX_LIMIT && (shape == SHAPE_NUMBER || shape == 1))
                numbers = hash_word(numbers + 1, value);
        }
    }
    return hashes |
           (with_numbers && numbers ? shorten(numbers) << LAUNCH_HASH_BITS * LAUNCH_NUMBERS_HASH
                                    : 0);
}
