/* What is known of the kernels' handles: their names, and which parameters may be pointers. */
#ifndef GPUTRACE_CALL_FUNCTIONS_H
#define GPUTRACE_CALL_FUNCTIONS_H

#include <stdbool.h>
#include <stdint.h>

/* is_kernel tells a CUkernel from a CUfunction. Returns whether it was known already. */
bool function_found(const void *handle, uint32_t symbol, bool is_kernel);

/* Code was unloaded, so handles may come back with other parameters. */
void functions_unloaded(void);

/* The string id of its name, or 0. */
uint32_t function_symbol(const void *handle);

/*
 * The hashes of enum launch_hash.
 * Call it only after a launch that succeeded: any sooner, the query could load the kernel.
 */
uint64_t function_argument_hashes(void *handle, void *const *arguments, bool with_numbers);

#endif
