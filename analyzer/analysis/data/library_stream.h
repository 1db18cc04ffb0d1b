/*
 * A library that was given no stream works in the default one, where it is not ordered with a
 * non-blocking stream. Its kernels' arguments seldom prove which data they use.
 */
#pragma once

#include "analysis/data/footprints.h"
#include "analysis/graph/graph.h"
#include "symbols/symbols.h"

/* A line whose library call always lies between two pieces of work that nothing orders it with. */
struct unordered_call {
    uint32_t before, call, after; /* the first time; `call` launches a kernel of the library's */
    uint32_t count;
    const char *library, *setter; /* "cuFFT" and "cufftSetStream" */
};

/* A new array of struct unordered_call. */
GArray *library_stream_find(const struct graph *graph, struct symbols *symbols,
                            const struct footprints *footprints);
