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
            /* Two packed integers can be as large as an address, but seldom as large as CUDA's. */
            if (value >= LOWEST_ADDRESS && value < ADDRESS_LIMIT && count < LAUNCH_POINTER_HASHES)
                hashes |= shorten(hash_word(0, value)) << LAUNCH_HASH_BITS * count++;
            else if (value < INDEX_LIMIT && (shape == SHAPE_NUMBER || shape == 1))
                numbers = hash_word(numbers + 1, value);
        }
    }
    return hashes |
           (with_numbers && numbers ? shorten(numbers) << LAUNCH_HASH_BITS * LAUNCH_NUMBERS_HASH
                                    : 0);
}
