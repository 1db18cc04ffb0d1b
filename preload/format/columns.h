/* The layout inside a chunk's zstd frame, shared by its encoder and decoder. */
#ifndef GPUTRACE_FORMAT_COLUMNS_H
#define GPUTRACE_FORMAT_COLUMNS_H

#include <stdint.h>

/* A chunk is a uint32_t size, that much text, then tables to its end. */
struct table_header {
    uint16_t kind;
    uint16_t column_count;
    uint32_t row_count;
};

enum column_coding {
    CODING_PLAIN,
    CODING_DELTA,     /* zigzag difference from the previous row */
    CODING_AFTER_END, /* the same, less the previous row's value in the column before */
};

/*
 * Followed by one plane of row_count bytes for each bit set in plane_mask: bit n holds byte n of
 * every value. Bytes of like weight then lie together, which is what zstd's entropy coder needs.
 */
struct column_header {
    uint8_t coding;
    uint8_t plane_mask;
};

static inline uint64_t zigzag_encode(uint64_t difference) {
    return difference << 1 ^ (0 - (difference >> 63));
}

static inline uint64_t zigzag_decode(uint64_t value) {
    return value >> 1 ^ (0 - (value & 1));
}

#endif
