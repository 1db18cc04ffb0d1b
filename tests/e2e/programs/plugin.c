/* A library that Python loads. With ANSWER it has an MPI of its own, as serial builds of solvers
 * do. */
#ifdef ANSWER

int MPI_Barrier(long communicator) {
    return ANSWER;
}

int ask(void) {
    return 100 + MPI_Barrier(0);
}

#else

#include <cuda.h>

/* When optimised this is a jump, so the driver returns straight to the caller. */
int initialise(void);
int initialise(void) {
    return cuInit(0);
}

#endif
