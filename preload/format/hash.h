/* A quick, non-cryptographic hash. Index checksums store it, so it must not change. */
#ifndef GPUTRACE_FORMAT_HASH_H
#define GPUTRACE_FORMAT_HASH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t hash_word(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
    return hash ^ hash >> 32;
}

static inline uint64_t hash_bytes(const void *data, size_t size_bytes) {
    const char *at = data;
    uint64_t hash = size_bytes;
    uint64_t word;
    for (; size_bytes >= sizeof word; at += sizeof word, size_bytes -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = hash_word(hash, word);
    }
    word = 0;
    memcpy(&word, at, size_bytes);
    return hash_word(hash_word(hash, word), 0);
}

#endif
