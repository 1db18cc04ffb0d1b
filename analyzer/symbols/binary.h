/*
 * One ELF file's symbols and DWARF, indexed only when first asked. Addresses are as the file
 * numbers them. Strings that come back last as long as the binary.
 */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* DWARF is walked by recursion, and a damaged file may nest its entries without end. */
#define DIE_MAX_DEPTH 256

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

/* What stands for the linker's stubs that lead to other modules, which have no symbols. */
#define PLT_SYMBOL "PLT_stub"

/* The mangled name of the function around the address, or NULL. */
const char *binary_symbol(struct binary *binary, uint64_t address);

/* Where the function of that mangled name starts, or 0. */
uint64_t binary_symbol_address(struct binary *binary, const char *name);

/* Whether a function starts exactly there. */
bool binary_starts_function(struct binary *binary, uint64_t address);

Elf *binary_elf(const struct binary *binary);

/* What DWARF says of the function around the address, or NULL. */
Dwarf_Die *binary_function(struct binary *binary, uint64_t address);

/* A new array of Dwarf_Die *: the functions in the unit around the address, or for 0 in all. */
GPtrArray *binary_functions(struct binary *binary, uint64_t address);

/* Mangled, where the file has that. */
const char *binary_function_name(Dwarf_Die *die);

/* Unknown parts are NULL or 0. */
struct binary_level {
    const char *function; /* mangled, where the file has that */
    const char *file;
    uint32_t line;
};

/* Appends the address's struct binary_level, innermost first, one for each inlined function. */
void binary_levels(struct binary *binary, uint64_t address, GArray *levels);
