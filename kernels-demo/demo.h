// What every demo shares: options, error checks, a host clock and the form of the output.
//
// A demo prints `name=value` lines. Names that end in _ms or _gbps are measurements; all others
// are results, which are the same on every run. The last line is `ok=1`, or `ok=0` with exit
// status 1.
#pragma once

#include <initializer_list>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// A macro, so that the call stays on the demo's own line and in its own stack frame.
#define CHECK(call) check_status((call), #call, __FILE__, __LINE__)

inline void check_status(cudaError_t status, const char *call, const char *file, int line) {
    if (status != cudaSuccess) {
        fprintf(stderr, "%s:%d: %s: %s\n", file, line, call, cudaGetErrorString(status));
        exit(1);
    }
}

// The command line, which may hold only the flags that the demo lists.
class Options {
  public:
    Options(int argc, char **argv, std::initializer_list<const char *> known = {"--fixed"})
        : count(argc), words(argv) {
        int recognised = 0;
        for (const char *flag : known) {
            recognised += has(flag);
        }
        if (recognised != argc - 1) {
            fprintf(stderr, "usage: %s", argv[0]);
            for (const char *flag : known) {
                fprintf(stderr, " [%s]", flag);
            }
            fprintf(stderr, "\n");
            exit(2);
        }
    }

    bool has(const char *flag) const {
        for (int i = 1; i < count; i++) {
            if (strcmp(words[i], flag) == 0) {
                return true;
            }
        }
        return false;
    }

  private:
    int count;
    char **words;
};

inline double now_ms() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

inline void print_value(const char *name, double value) {
    printf("%s=%.9g\n", name, value);
}

// Prints the verdict on the results and returns the exit status.
inline int finish(bool ok) {
    printf("ok=%d\n", ok);
    return ok ? 0 : 1;
}
