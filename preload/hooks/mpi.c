/*
 * Times the MPI calls that wait for other ranks. No argument is read, so any MPI's ABI will do.
 * Fortran's bindings go straight to the PMPI names, so those are hooked too.
 */
#include "base/arch.h"
#include "hooks/hook.h"

/* clang-format off */
#define MPI_CALLS(X) \
    X(Barrier) X(Bcast) X(Reduce) X(Allreduce) X(Reduce_scatter) X(Reduce_scatter_block) X(Scan) \
    X(Exscan) X(Gather) X(Gatherv) X(Allgather) X(Allgatherv) X(Scatter) X(Scatterv) X(Alltoall) \
    X(Alltoallv) X(Alltoallw) X(Neighbor_alltoall) X(Neighbor_alltoallv) X(Send) X(Ssend) X(Recv) \
    X(Sendrecv) X(Sendrecv_replace) X(Probe) X(Wait) X(Waitall) X(Waitany) X(Waitsome) X(Win_fence)

#define X(name) HOOK_MPI_##name, HOOK_PMPI_##name,
enum { MPI_CALLS(X) HOOK_COUNT };
#undef X
/* clang-format on */

#define X(name) {{"MPI_" #name, CALL_MPI}, "MPI_" #name}, {{"MPI_" #name, CALL_MPI}, "PMPI_" #name},
static struct hook hooks[HOOK_COUNT] = {MPI_CALLS(X)};
#undef X

const struct hook_list mpi_hooks = HOOK_LIST(hooks);

/* Unused arguments are read from the caller's frame, which a sanitizer would report. */
#define WRAPPER(symbol)                                                                            \
    ARCH_EXPORT int symbol(ARCH_ANY_PARAMETERS);                                                   \
    ARCH_UNSANITIZED int symbol(ARCH_ANY_PARAMETERS) {                                             \
        struct hook *hook = &hooks[HOOK_##symbol];                                                 \
        int (*target)(ARCH_ANY_PARAMETERS) =                                                       \
            hook_linked_target(hook, __builtin_return_address(0));                                 \
        struct record_call call;                                                                   \
        bool is_recorded = call_enclosing_enter(&call, &hook->type, ARCH_CALLER_SP());             \
        int result = target ? target(ARCH_ANY_ARGUMENTS) : -1;                                     \
        if (is_recorded)                                                                           \
            call_enclosing_leave(&call);                                                           \
        return result;                                                                             \
    }
#define X(name) WRAPPER(MPI_##name) WRAPPER(PMPI_##name)
MPI_CALLS(X)
