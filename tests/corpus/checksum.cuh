// One number for all of a program's arrays, by which the scorecard compares its two forms.
#pragma once

#include "demo.h"

#include <mutex>
#include <vector>

struct KeptArray {
    const void *start;
    size_t bytes;
};

inline std::vector<KeptArray> kept_arrays;
inline std::mutex kept_arrays_mutex;

// Device or pinned memory that counts as a result.
template <typename T> T *keep_for_checksum(T *array, size_t count) {
    const std::lock_guard<std::mutex> lock(kept_arrays_mutex);
    kept_arrays.push_back({array, count * sizeof(T)});
    return array;
}

// For an array whose contents depend on timing by design.
inline void leave_out_of_checksum(const void *array) {
    const std::lock_guard<std::mutex> lock(kept_arrays_mutex);
    for (KeptArray &kept : kept_arrays) {
        kept.bytes = kept.start == array ? 0 : kept.bytes;
    }
}

// Only on request, so that recordings hold none of these copies. Freed arrays are left out.
inline void print_checksum() {
    if (!getenv("CORPUS_CHECKSUM") || kept_arrays.empty()) {
        return;
    }
    unsigned long long sum = 0;
    for (const KeptArray &array : kept_arrays) {
        cudaPointerAttributes memory;
        CHECK(cudaPointerGetAttributes(&memory, array.start));
        if (memory.type == cudaMemoryTypeUnregistered || !array.bytes) {
            continue;
        }
        std::vector<unsigned long long> words((array.bytes + 7) / 8);
        CHECK(cudaMemcpy(words.data(), array.start, array.bytes, cudaMemcpyDefault));
        for (unsigned long long word : words) {
            sum = (sum ^ word ^ sum >> 29) * 0x9e3779b97f4a7c15ULL + 1;
        }
    }
    printf("checksum=%016llx\n", sum);
}
