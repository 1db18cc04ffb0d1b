/* What the test programs share. */
#ifndef GPUTRACE_TESTS_CHECK_H
#define GPUTRACE_TESTS_CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fake.h"

static inline void expect_at(int line, long expected, long got) {
    if (got == expected)
        return;
    fprintf(stderr, "line %d: expected %ld, got %ld\n", line, expected, got);
    _exit(99);
}

#define EXPECT(expected, call) expect_at(__LINE__, expected, call)
#define OK(call) EXPECT(0, call)

static inline long number(const char *text) {
    return strtol(text, NULL, 10);
}

static inline bool is(const char *text, const char *word) {
    return strcmp(text, word) == 0;
}

#endif
