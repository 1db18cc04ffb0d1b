/* The C library's conversions follow the program's locale, which is usually ASCII. */
#ifndef GPUTRACE_BASE_UTF8_H
#define GPUTRACE_BASE_UTF8_H

#include <stddef.h>
#include <stdint.h>

#define UTF8_MAX_BYTES 4

/* Returns the number of bytes written. */
static inline size_t utf8_encode(uint32_t point, char *out) {
    size_t count = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    for (size_t i = count - 1; i; i--, point >>= 6)
        out[i] = (char)(0x80 | (point & 0x3f));
    out[0] = (char)(count > 1 ? 0xf00 >> count | point : point);
    return count;
}

#endif
