/*
 * Reads the calling thread's CPython frames in place. They cannot change while the thread is inside
 * a CUDA call, so the GIL is not needed.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arch.h"
#include "base/clock.h"
#include "base/loader.h"
#include "base/say.h"
#include "base/table.h"
#include "base/utf8.h"
#include "format/hash.h"
#include "sink/definitions.h"
#include "sink/lane.h"
#include "stack/stack.h"

enum {
    MAX_DEPTH = 48,
    MAX_CACHED_STACKS = 1 << 14,
    MAX_TEXT_BYTES = 1024,
    ABSENT = -1,
    OWNED_BY_C_STACK = 3,
    TEXT_LENGTH = 16,
    TEXT_STATE = 32,
    BYTES_DATA = 32,
    MAX_HASHED_TABLE_BYTES = 32,
};

/* Byte offsets in the structs of 64-bit builds with a GIL. */
static const struct python_layout {
    const char *version;
    int thread_frame, cframe_frame;
    int frame_caller, frame_code, frame_instruction, frame_owner;
    int code_file, code_name, code_instructions; /* without the last, instructions are indices */
    int code_first_line, code_line_table;
    int ascii_data, compact_data;
} layouts[] = {
    {"3.10.", 24, ABSENT, 24, 32, 96, ABSENT, 104, 112, ABSENT, 40, 120, 48, 72},
    {"3.11.", 56, 8, 48, 32, 56, ABSENT, 112, 120, 184, 72, 136, 48, 72},
    {"3.12.", 56, 0, 8, 0, 56, 70, 112, 120, 192, 68, 136, 40, 56},
    {"3.13.", 72, ABSENT, 8, 0, 56, 70, 112, 120, 200, 68, 136, 40, 56},
};

struct position {
    const char *code;
    int offset_bytes;
};

static const struct python_layout *layout;
static const char *(*thread_state)(void);
static int (*is_finalizing)(void);
static int (*line_at)(const void *code, int offset_bytes);
static pthread_key_t thread_end_key;
static ARCH_THREAD_LOCAL struct table known_stacks;

static void end_thread(void *table) {
    table_release(table);
}

bool stack_python_open(void) {
    const char *(*get_version)(void) = loader_symbol(RTLD_DEFAULT, "Py_GetVersion");
    thread_state = loader_symbol(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
    line_at = loader_symbol(RTLD_DEFAULT, "PyCode_Addr2Line");
    is_finalizing = loader_symbol(RTLD_DEFAULT, "Py_IsFinalizing");
    if (!is_finalizing)
        is_finalizing = loader_symbol(RTLD_DEFAULT, "_Py_IsFinalizing");
    if (!get_version || !thread_state || !line_at || !is_finalizing)
        return false;
    const char *version = get_version();
    /* Free-threaded and reference-tracing builds have larger object headers. */
    bool is_usual_build = !loader_symbol(RTLD_DEFAULT, "_Py_DecRefShared") &&
                          !loader_symbol(RTLD_DEFAULT, "_Py_ForgetReference");
    for (size_t i = 0; is_usual_build && i < sizeof layouts / sizeof *layouts; i++)
        if (strncmp(version, layouts[i].version, strlen(layouts[i].version)) == 0 &&
            pthread_key_create(&thread_end_key, end_thread) == 0)
            layout = &layouts[i];
    int version_length = (int)strcspn(version, " ");
    say_verbose("Python %.*s: %s call sites", version_length, version,
                layout ? "Python" : "native");
    if (!layout)
        define_note("Call sites are native frames: Python lines are read from CPython 3.10 to "
                    "3.13 with a GIL, and this was %.*s.",
                    version_length, version);
    return layout != NULL;
}

static inline const char *pointer_at(const char *object, int offset) {
    return *(const char *const *)(object + offset);
}

/* Python's own conversion allocates, which needs the GIL. */
static uint32_t define_text(const char *string) {
    unsigned state = (unsigned char)string[TEXT_STATE];
    size_t width_bytes = state >> 2 & 7;
    bool is_compact = state >> 5 & 1;
    const char *data = string + (state >> 6 & 1 ? layout->ascii_data : layout->compact_data);
    size_t length = is_compact && width_bytes <= 4 ? *(const size_t *)(string + TEXT_LENGTH) : 0;
    char text[MAX_TEXT_BYTES + UTF8_MAX_BYTES];
    size_t size_bytes = 0;
    for (size_t i = 0; i < length && size_bytes < MAX_TEXT_BYTES; i++) {
        uint32_t point = 0;
        memcpy(&point, data + i * width_bytes, width_bytes);
        /* Python keeps a file name's undecodable byte as a surrogate. */
        if (point >= 0xdc80 && point <= 0xdcff)
            text[size_bytes++] = (char)point;
        else
            size_bytes += utf8_encode(point, text + size_bytes);
    }
    text[size_bytes] = '\0';
    return define_string(text);
}

static __attribute__((noinline)) uint32_t learn_stack(const struct position *positions,
                                                      size_t depth, uint64_t key) {
    uint64_t start_ns = clock_now_ns();
    uint32_t id = 0;
    while (depth--) {
        const char *code = positions[depth].code;
        int line = line_at(code, positions[depth].offset_bytes);
        struct record_frame frame = {.caller = id, .line = line > 0 ? (uint32_t)line : 0};
        frame.function = define_text(pointer_at(code, layout->code_name));
        frame.file = define_text(pointer_at(code, layout->code_file));
        if (!(id = define_frame(&frame)))
            break;
    }
    if (known_stacks.count >= MAX_CACHED_STACKS)
        table_release(&known_stacks);
    table_set(&known_stacks, key, id + UINT64_C(1));
    pthread_setspecific(thread_end_key, &known_stacks);
    lane_append_tracer_span(start_ns);
    return id;
}

/*
 * Tells a code object from a dead one whose memory it took, as a notebook's next cell or the next
 * exec() does. Such top-level code always begins at line 1, so there the line table is compared.
 */
static inline uint64_t code_identity(const char *code) {
    uint64_t first_line = *(const uint32_t *)(code + layout->code_first_line);
    uint64_t identity = first_line + ((uintptr_t)pointer_at(code, layout->code_file) << 17);
    if (first_line > 1)
        return identity;
    const char *table = pointer_at(code, layout->code_line_table);
    size_t size_bytes = *(const size_t *)(table + TEXT_LENGTH);
    size_t hashed_bytes = size_bytes < MAX_HASHED_TABLE_BYTES ? size_bytes : MAX_HASHED_TABLE_BYTES;
    return identity + size_bytes + hash_bytes(table + BYTES_DATA, hashed_bytes);
}

bool stack_python_is_open(void) {
    return layout != NULL;
}

uint32_t stack_python(void) {
    /* While Python ends, it frees the state of threads that are still running. */
    const char *thread = layout && !is_finalizing() ? thread_state() : NULL;
    const char *frame = thread ? pointer_at(thread, layout->thread_frame) : NULL;
    if (frame && layout->cframe_frame != ABSENT)
        frame = pointer_at(frame, layout->cframe_frame);

    struct position positions[MAX_DEPTH];
    size_t depth = 0;
    uint64_t key = 0;
    for (; frame && depth < MAX_DEPTH; frame = pointer_at(frame, layout->frame_caller)) {
        if (layout->frame_owner != ABSENT && frame[layout->frame_owner] == OWNED_BY_C_STACK)
            continue;
        const char *code = pointer_at(frame, layout->frame_code);
        int offset_bytes = layout->code_instructions == ABSENT
                               ? *(const int *)(frame + layout->frame_instruction) * 2
                               : (int)(pointer_at(frame, layout->frame_instruction) -
                                       (code + layout->code_instructions));
        positions[depth++] = (struct position){code, offset_bytes};
        key =
            hash_word(key, (uintptr_t)code + ((uint64_t)offset_bytes << 44) + code_identity(code));
    }
    if (!depth)
        return 0;
    uint64_t known = table_get(&known_stacks, key);
    return known ? (uint32_t)(known - 1) : learn_stack(positions, depth, key);
}
