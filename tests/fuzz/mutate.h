/* Each damages a copy of a valid trace, mostly beneath the layers that would reject it at once. */
#ifndef GPUTRACE_TESTS_MUTATE_H
#define GPUTRACE_TESTS_MUTATE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

void mutate_native(GRand *random, const char *seed_path, const char *path);
void mutate_json(GRand *random, const char *seed_path, const char *path);
void mutate_sqlite(GRand *random, const char *seed_path, const char *path);

/* From 0 to count - 1; 0 if count is. */
size_t pick(GRand *random, size_t count);

/* A value near this one, at a boundary, or small enough to be some other code or id. */
uint64_t mutate_number(GRand *random, uint64_t value);

/* Overwrites, removes or repeats a few bytes. */
void mutate_bytes(GRand *random, GString *bytes);

/* A file's content, gunzipped if need be. */
GString *load(const char *path);
void save(const char *path, const GString *bytes, bool gzipped);

#endif
