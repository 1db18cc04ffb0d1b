/*
 * One ELF file's symbols and DWARF, indexed only when first asked. Addresses are as the file
 * numbers them. Strings that come back last as long as the binary.
 */
#ifndef GPUTRACE_SYMBOLS_BINARY_H
#define GPUTRACE_SYMBOLS_BINARY_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct binary;

/* NULL unless the path is a regular ELF file. */
struct binary *binary_open(const char *path);
void binary_close(struct binary *binary);

/* In hexadecimal; empty if it has none. */
const char *binary_build_id(const struct binary *binary);

/* The file name in its .gnu_debuglink, or NULL. */
const char *binary_debug_link(const struct binary *binary);

bool binary_has_lines(const struct binary *binary);
bool binary_is_stripped(const struct binary *binary);

/* The mangled name of the function around the address, or NULL. */
const char *binary_symbol(struct binary *binary, uint64_t address);

/* Unknown parts are NULL or 0. */
struct binary_level {
    const char *function; /* mangled, where the file has that */
    const char *file;
    uint32_t line;
};

/* Appends the address's struct binary_level, innermost first, one for each inlined function. */
void binary_levels(struct binary *binary, uint64_t address, GArray *levels);

#endif
