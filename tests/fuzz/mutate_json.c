/* Swaps a JSON file's values for others, so that most results still parse. */
#include <inttypes.h>

#include "mutate.h"

struct token {
    size_t at, size;
};

/* The value after some key, if it is a number or a string without escapes. */
static struct token pick_value(GRand *random, const GString *text) {
    const char *colon = strstr(text->str + pick(random, text->len), "\":");
    if (!colon)
        return (struct token){0};
    const char *value = colon + 2 + strspn(colon + 2, " [");
    size_t size = strspn(value, "-0123456789.");
    if (*value == '"') {
        size = strcspn(value + 1, "\"\\") + 2;
        size = value[size - 1] == '"' ? size : 0;
    }
    return (struct token){(size_t)(value - text->str), size};
}

/* Another row's value for the same key: a category, a call's name, a correlation. */
static char *sibling_value(GRand *random, const GString *text, struct token token) {
    size_t key_size = MIN(token.at, 7);
    g_autofree char *key = g_strndup(text->str + token.at - key_size, key_size);
    const char *other = strstr(text->str + pick(random, text->len), key);
    other = other ? other + strlen(key) : "0";
    return g_strndup(other, *other == '"' ? strcspn(other + 1, "\"") + 2 : strcspn(other, ",}]"));
}

static char *new_value(GRand *random, const GString *text, struct token token) {
    static const char *const odd[] = {
        "null",  "true",   "[]",     "{}",        "\"\"",
        "1e400", "-0.5",   "1e18",   "[1,2,3,4]", "\"\\ud800\\u0000\"",
        "\"(\"", "\"_v\"", "\"cu\"", "\"): \"",   "\"\\u001b[2J\""};
    size_t how = pick(random, 8);
    if (how == 0)
        return g_strdup(odd[pick(random, G_N_ELEMENTS(odd))]);
    if (how < 4 || text->str[token.at] == '"')
        return sibling_value(random, text, token);
    uint64_t value = g_ascii_strtoull(text->str + token.at, NULL, 10);
    return g_strdup_printf("%" PRId64, (int64_t)mutate_number(random, value));
}

void mutate_json(GRand *random, const char *seed_path, const char *path) {
    g_autoptr(GString) text = load(seed_path);
    /* Without this row an export of ours is read as torch.profiler's, with all the inference. */
    if (pick(random, 2))
        g_string_replace(text, "gputrace_run", "other", 1);
    for (size_t left = 1 + pick(random, 24); left; left--) {
        struct token token = pick_value(random, text);
        if (!token.size)
            continue;
        g_autofree char *value = new_value(random, text, token);
        g_string_erase(text, (gssize)token.at, (gssize)token.size);
        g_string_insert(text, (gssize)token.at, value);
    }
    if (!pick(random, 8))
        mutate_bytes(random, text);
    bool gzipped = !pick(random, 4);
    save(path, text, gzipped);
    if (gzipped && !pick(random, 4)) {
        g_autofree char *stored = NULL;
        size_t size_bytes = 0;
        g_assert_true(g_file_get_contents(path, &stored, &size_bytes, NULL));
        g_string_append_len(g_string_truncate(text, 0), stored, (gssize)size_bytes);
        mutate_bytes(random, text);
        save(path, text, false);
    }
}
