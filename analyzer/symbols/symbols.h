/*
 * Turns a model's stacks and kernel names into what a person reads. Results are cached, and owned
 * by the struct symbols, which must not outlive its model. They are raw text: outputs escape them.
 */
#pragma once

#include "model/model.h"
#include "symbols/origin.h"

struct symbols;

/* binaries_dirs, a NULL-terminated list or NULL, is searched for executables by build id. */
struct symbols *symbols_new(const struct model *model, const char *const *binaries_dirs);
void symbols_free(struct symbols *symbols);

/* One level of a stack. Unknown parts are NULL or 0. */
struct source_frame {
    const char *function; /* demangled, without parameters */
    const char *file;
    uint32_t line;
    const char *module; /* file name alone */
    uint64_t offset;
};

/* A place in the user's own code. Stacks that share a place and a library share the pointer. */
struct site {
    struct source_frame frame;
    const char *label;       /* "solver.cu:88", else the function, else "module+0x1f3" */
    const char *source_text; /* the line without its indentation, or NULL */
    const char *library;     /* what it called CUDA through ("Thrust", "PyTorch"), or NULL */
    const char *entry;       /* the function of that library which it called, or NULL */
};

/* NULL for MODEL_NONE, and for a stack with no frame of the user's. */
const struct site *symbols_site(struct symbols *symbols, uint32_t stack);

/* The user's line that called the innermost Python function, or NULL. */
const struct site *symbols_calling_site(struct symbols *symbols, uint32_t stack);

/*
 * The frame further in than the site that best explains it, or NULL: that of an installed package,
 * or else telling_frame unless that is MODEL_NONE, or else a library's.
 */
const struct site *symbols_via(struct symbols *symbols, uint32_t stack, uint32_t telling_frame);

/* The library that the site's line had got to, if any. The stack must not be MODEL_NONE. */
struct origin symbols_innermost_library(struct symbols *symbols, uint32_t stack);

/* The user's function in which one stack was, where another was not. */
struct detour {
    const char *function, *file; /* or NULL */
    bool is_apart; /* false if the other stack is in that function too, at another line */
};

struct detour symbols_detour(struct symbols *symbols, uint32_t stack, uint32_t beside);

/* Whether any frame of the stack is in a shared object of this library, such as "PyTorch". */
bool symbols_is_through(struct symbols *symbols, uint32_t stack, const char *library);

/* The whole stack as a new array of struct source_frame, innermost first, inlined levels and
 * frames that tail calls removed too. */
GArray *symbols_frames(struct symbols *symbols, uint32_t stack);

/* Its Python frames alone, which spares looking up and demangling a framework's native ones. */
GArray *symbols_script_frames(struct symbols *symbols, uint32_t stack);

/* The name that the user wrote: for a driver call, the runtime call on its stack, if any. */
const char *symbols_call_name(struct symbols *symbols, uint32_t call);

/* For counting calls: set-up keeps its own name, and so does what a header's overload calls. */
const char *symbols_own_call_name(struct symbols *symbols, uint32_t call);

/* Demangled in full; and cut down to what tells kernels apart in a table. */
const char *symbols_kernel_name(struct symbols *symbols, string_id name);
const char *symbols_kernel_short_name(struct symbols *symbols, string_id name);

/* A kernel's short name, or a description such as "copy pageable to device" or "memset". */
const char *symbols_op_name(struct symbols *symbols, uint32_t op);

/* What `pack` stores for one level of a frame. Unknown parts are NULL or 0. */
struct packed_level {
    const char *function, *file, *source_text;
    uint32_t line;
};

/*
 * A new array of struct packed_level, innermost first, then those that tail calls removed beside
 * it; empty if nothing is known. is_innermost says whether some stack ends in this frame.
 */
GArray *symbols_pack_frame(struct symbols *symbols, uint32_t frame, bool is_innermost);

/* Sentences on what kept the sites asked for so far from having lines: no -g, a rebuilt binary. */
const GPtrArray *symbols_notes(const struct symbols *symbols);
