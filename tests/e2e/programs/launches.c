/* launches COUNT [THREADS]: each thread launches COUNT kernels into a stream of its own. */
#include <cuda_runtime_api.h>
#include <pthread.h>

#include "check.h"

static FAKE_KERNEL(tick);
static long count;

static void *launch_all(void *unused) {
    cudaStream_t stream = NULL;
#ifndef STREAM_0
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
#endif
    for (long i = 0; i < count; i++)
        OK(FAKE_LAUNCH(tick, stream, 200));
    OK(cudaStreamSynchronize(stream));
    return unused;
}

int main(int argc, char **argv) {
    pthread_t threads[64];
    long thread_count = argc > 2 ? number(argv[2]) : 1;
    count = number(argv[1]);
    for (long i = 1; i < thread_count; i++)
        OK(pthread_create(&threads[i], NULL, launch_all, NULL));
    launch_all(NULL);
    for (long i = 1; i < thread_count; i++)
        OK(pthread_join(threads[i], NULL));
    printf("pid %d\n", getpid());
    return 0;
}
