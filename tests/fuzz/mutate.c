#include "mutate.h"

#include <zlib.h>

size_t pick(GRand *random, size_t count) {
    return count ? g_rand_int(random) % count : 0;
}

uint64_t mutate_number(GRand *random, uint64_t value) {
    static const int edges[] = {7, 8, 15, 16, 24, 31, 32, 53, 55, 56, 61, 62, 63};
    switch (pick(random, 7)) {
    case 0:
        return pick(random, 2) ? 0 : UINT64_MAX;
    case 1:
        return pick(random, 40);
    case 2:
        return value + pick(random, 5) - 2;
    case 3:
        return value + pick(random, 2000000) - 1000000;
    case 4:
        return value ^ UINT64_C(1) << pick(random, 64);
    case 5:
        return value * pick(random, 1000);
    default:
        return (UINT64_C(1) << edges[pick(random, G_N_ELEMENTS(edges))]) - pick(random, 2);
    }
}

void mutate_bytes(GRand *random, GString *bytes) {
    for (size_t left = 1 + pick(random, 4); left && bytes->len; left--) {
        size_t at = pick(random, bytes->len);
        gssize size = (gssize)(1 + pick(random, MIN(bytes->len - at, 64)));
        size_t how = pick(random, 16);
        if (how == 0)
            g_string_truncate(bytes, at);
        else if (how == 1)
            g_string_erase(bytes, (gssize)at, size);
        else if (how == 2)
            g_string_insert_len(bytes, (gssize)at, bytes->str + at, size);
        else
            bytes->str[at] = (char)mutate_number(random, (uint8_t)bytes->str[at]);
    }
}

GString *load(const char *path) {
    GString *bytes = g_string_new(NULL);
    gzFile file = gzopen(path, "rb");
    g_assert_nonnull(file);
    char block[1 << 14];
    for (int size = 0; (size = gzread(file, block, sizeof block)) > 0;)
        g_string_append_len(bytes, block, size);
    gzclose(file);
    return bytes;
}

void save(const char *path, const GString *bytes, bool gzipped) {
    gzFile file = gzopen(path, gzipped ? "wb1" : "wbT");
    g_assert_nonnull(file);
    gzfwrite(bytes->str, 1, bytes->len, file);
    g_assert_cmpint(gzclose(file), ==, Z_OK);
}
