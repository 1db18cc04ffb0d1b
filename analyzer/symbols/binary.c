/* libdwfl would search each table from its start for every address, so this keeps indices. */
#include "symbols/binary.h"

#include "base/order.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"

/* A run of addresses that belongs to a symbol, a unit or a function. */
struct extent {
    uint64_t low, high;
    union {
        size_t name_offset;
        Dwarf_Die die;
    };
};

struct binary {
    Elf *elf;
    char *build_id;
    Elf_Scn *symbol_section;
    bool has_lines, is_stripped;
    uint64_t plt_low, plt_high; /* the linker puts its sections of stubs side by side */

    Dwarf *dwarf;
    size_t names_section;
    GArray *symbols, *units; /* struct extent, sorted; NULL until needed */
    GHashTable *functions;   /* the same for each unit, by the address of its DIE */
    GHashTable *addresses;   /* of the symbols, by name; NULL until needed */
    GStringChunk *paths;
};

static void survey_sections(struct binary *binary) {
    size_t names = 0;
    elf_getshdrstrndx(binary->elf, &names);
    binary->is_stripped = true;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(binary->elf, section)) && gelf_getshdr(section, &header);) {
        const char *name = elf_strptr(binary->elf, names, header.sh_name);
        if (header.sh_type == SHT_SYMTAB || (header.sh_type == SHT_DYNSYM && binary->is_stripped)) {
            binary->symbol_section = section;
            binary->names_section = header.sh_link;
            binary->is_stripped = header.sh_type == SHT_DYNSYM;
        }
        if (name && g_str_has_prefix(name, ".plt")) {
            binary->plt_low = binary->plt_low ?: header.sh_addr;
            binary->plt_high = header.sh_addr + header.sh_size;
        }
        binary->has_lines |= name && g_str_has_suffix(name, "debug_info");
    }
}

static char *read_build_id(Elf *elf) {
    const void *bytes;
    ssize_t size_bytes = dwelf_elf_gnu_build_id(elf, &bytes);
    GString *text = g_string_new(NULL);
    for (ssize_t i = 0; i < size_bytes; i++)
        g_string_append_printf(text, "%02x", ((const unsigned char *)bytes)[i]);
    return g_string_free(text, FALSE);
}

struct binary *binary_open(const char *path) {
    struct stat status;
    int descriptor = stat(path, &status) == 0 && S_ISREG(status.st_mode)
                         ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                         : -1;
    if (descriptor < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    bool is_elf = elf_kind(elf) == ELF_K_ELF && elf_cntl(elf, ELF_C_FDREAD) == 0;
    close(descriptor);
    if (!is_elf) {
        elf_end(elf);
        return NULL;
    }
    struct binary *binary = g_new0(struct binary, 1);
    binary->elf = elf;
    binary->build_id = read_build_id(elf);
    binary->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    binary->paths = g_string_chunk_new(1024);
    survey_sections(binary);
    return binary;
}

void binary_close(struct binary *binary) {
    if (!binary)
        return;
    g_clear_pointer(&binary->symbols, g_array_unref);
    g_clear_pointer(&binary->units, g_array_unref);
    g_clear_pointer(&binary->addresses, g_hash_table_unref);
    g_hash_table_unref(binary->functions);
    g_string_chunk_free(binary->paths);
    dwarf_end(binary->dwarf);
    elf_end(binary->elf);
    g_free(binary->build_id);
    g_free(binary);
}

const char *binary_build_id(const struct binary *binary) {
    return binary->build_id;
}

const char *binary_debug_link(const struct binary *binary) {
    GElf_Word checksum;
    return dwelf_elf_gnu_debuglink(binary->elf, &checksum);
}

bool binary_has_lines(const struct binary *binary) {
    return binary->has_lines;
}

bool binary_is_stripped(const struct binary *binary) {
    return binary->is_stripped;
}

ORDER_BY_FIELD(compare_extents, struct extent, low, 1)

static struct extent *extent_around(GArray *extents, uint64_t address) {
    struct extent *all = (struct extent *)extents->data;
    size_t past = ORDER_FIRST_WHERE(i, 0, extents->len, all[i].low > address);
    return past && address < all[past - 1].high ? &all[past - 1] : NULL;
}

static GArray *index_symbols(const struct binary *binary) {
    GArray *extents = ARRAY_NEW(struct extent);
    Elf_Data *data = elf_getdata(binary->symbol_section, NULL);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        struct extent extent = {
            symbol.st_value, symbol.st_value + symbol.st_size, {symbol.st_name}};
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx && symbol.st_size)
            g_array_append_val(extents, extent);
    }
    g_array_sort(extents, compare_extents);
    return extents;
}

static GArray *symbols_of(struct binary *binary) {
    if (!binary->symbols)
        binary->symbols = index_symbols(binary);
    return binary->symbols;
}

const char *binary_symbol(struct binary *binary, uint64_t address) {
    const struct extent *found = extent_around(symbols_of(binary), address);
    if (found)
        return elf_strptr(binary->elf, binary->names_section, found->name_offset);
    return address >= binary->plt_low && address < binary->plt_high ? PLT_SYMBOL : NULL;
}

bool binary_starts_function(struct binary *binary, uint64_t address) {
    const struct extent *found = extent_around(symbols_of(binary), address);
    return found && found->low == address;
}

/* A file's local symbols come first, so a global one of the same name replaces them. */
uint64_t binary_symbol_address(struct binary *binary, const char *name) {
    if (!binary->addresses) {
        binary->addresses = g_hash_table_new(g_str_hash, g_str_equal);
        Elf_Data *data = elf_getdata(binary->symbol_section, NULL);
        GElf_Sym symbol;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            char *key = elf_strptr(binary->elf, binary->names_section, symbol.st_name);
            if (key && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx)
                g_hash_table_insert(binary->addresses, key, GSIZE_TO_POINTER(symbol.st_value));
        }
    }
    return GPOINTER_TO_SIZE(g_hash_table_lookup(binary->addresses, name));
}

Elf *binary_elf(const struct binary *binary) {
    return binary->elf;
}

/* The linker moves code that it discarded to address 0. */
static void add_ranges(GArray *extents, Dwarf_Die *die) {
    struct extent extent = {.die = *die};
    Dwarf_Addr base;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &extent.low, &extent.high)) > 0;)
        if (extent.low && extent.low < extent.high)
            g_array_append_val(extents, extent);
}

/* From the units themselves, since clang writes no .debug_aranges. */
static GArray *units_of(struct binary *binary) {
    if (binary->units)
        return binary->units;
    binary->units = ARRAY_NEW(struct extent);
    binary->dwarf = binary->has_lines ? dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL) : NULL;
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL;
         binary->dwarf && dwarf_get_units(binary->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        add_ranges(binary->units, &die);
    g_array_sort(binary->units, compare_extents);
    return binary->units;
}

/* A lambda's code is described inside its enclosing function, but lies outside that one's range. */
static void add_functions(GArray *extents, Dwarf_Die *parent, int depth) {
    Dwarf_Die die;
    if (depth > DIE_MAX_DEPTH || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram)
            add_ranges(extents, &die);
        if (tag != DW_TAG_inlined_subroutine)
            add_functions(extents, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static GArray *functions_of(struct binary *binary, Dwarf_Die *unit) {
    GArray *extents = g_hash_table_lookup(binary->functions, unit->addr);
    if (extents)
        return extents;
    extents = ARRAY_NEW(struct extent);
    Dwarf_Die split = {0};
    dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
    add_functions(extents, split.addr ? &split : unit, 0);
    g_array_sort(extents, compare_extents);
    g_hash_table_insert(binary->functions, unit->addr, extents);
    return extents;
}

Dwarf_Die *binary_function(struct binary *binary, uint64_t address) {
    struct extent *unit = extent_around(units_of(binary), address);
    struct extent *found = unit ? extent_around(functions_of(binary, &unit->die), address) : NULL;
    return found ? &found->die : NULL;
}

GPtrArray *binary_functions(struct binary *binary, uint64_t address) {
    GPtrArray *dies = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GArray *units = units_of(binary);
    ARRAY_EACH(struct extent, unit, units) {
        if ((address && (address < unit->low || address >= unit->high)) ||
            !g_hash_table_add(seen, unit->die.addr))
            continue;
        GArray *functions = functions_of(binary, &unit->die);
        for (uint32_t j = 0; j < functions->len; j++) {
            Dwarf_Die *die = &g_array_index(functions, struct extent, j).die;
            if (g_hash_table_add(seen, die->addr))
                g_ptr_array_add(dies, die);
        }
    }
    return dies;
}

static bool enter_scope(Dwarf_Die *scope, uint64_t address) {
    Dwarf_Die die;
    for (int status = dwarf_child(scope, &die); status == 0; status = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(&die, address) > 0) {
            *scope = die;
            return true;
        }
    }
    return false;
}

static const char *string_attribute(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_attribute(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

const char *binary_function_name(Dwarf_Die *die) {
    const char *name = string_attribute(die, DW_AT_linkage_name);
    return name ? name : string_attribute(die, DW_AT_name);
}

static const char *full_path(struct binary *binary, Dwarf_Die *unit, const char *file) {
    const char *directory = string_attribute(unit, DW_AT_comp_dir);
    if (!file || !directory || !g_path_is_absolute(directory))
        return file;
    g_autofree char *path = g_canonicalize_filename(file, directory);
    return g_string_chunk_insert_const(binary->paths, path);
}

/* An inlined call says where its caller stood, so that completes the level outside it. */
static void place_caller(struct binary *binary, Dwarf_Die *unit, Dwarf_Die *inlined,
                         struct binary_level *caller) {
    Dwarf_Files *files;
    if (dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return;
    const char *file = dwarf_filesrc(files, number_attribute(inlined, DW_AT_call_file), NULL, NULL);
    caller->file = full_path(binary, unit, file);
    caller->line = number_attribute(inlined, DW_AT_call_line);
}

void binary_levels(struct binary *binary, uint64_t address, GArray *levels) {
    uint32_t first = levels->len;
    struct binary_level level = {binary_symbol(binary, address)};
    struct extent *unit = extent_around(units_of(binary), address);
    Dwarf_Die *function = binary_function(binary, address);
    if (function) {
        Dwarf_Die scope = *function;
        level.function = level.function ? level.function : binary_function_name(&scope);
        for (int depth = 0; depth < DIE_MAX_DEPTH && enter_scope(&scope, address); depth++) {
            if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
                continue;
            place_caller(binary, &unit->die, &scope, &level);
            g_array_insert_val(levels, first, level);
            level = (struct binary_level){binary_function_name(&scope)};
        }
    }
    Dwarf_Line *line = unit ? dwarf_getsrc_die(&unit->die, address) : NULL;
    int number = 0;
    if (line && dwarf_lineno(line, &number) == 0 && number > 0) {
        level.file = full_path(binary, &unit->die, dwarf_linesrc(line, NULL, NULL));
        level.line = number;
    }
    g_array_insert_val(levels, first, level);
}
