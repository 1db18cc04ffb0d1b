/*
 * under_way first|later inside|outlasts: another thread begins the first or a later region during a
 * launch, which returns inside that region or outlasts it.
 * under_way first bridges: a launch begins in one region and returns in the next.
 */
#include <cuda.h>
#include <cuda_profiler_api.h>
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <string.h>

#include "check.h"

static FAKE_KERNEL(tick);

static void *switch_profiler(void *starts) {
    OK(starts ? cudaProfilerStart() : cudaProfilerStop());
    return NULL;
}

static void switch_on_another_thread(bool starts) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, switch_profiler, starts ? &thread : NULL));
    OK(pthread_join(thread, NULL));
}

static void start(void) {
    switch_on_another_thread(true);
}

static void stop(void) {
    switch_on_another_thread(false);
}

int main(int argc, char **argv) {
    bool outlasts = strcmp(argv[2], "outlasts") == 0;
    const struct fake_exports *exports;
    cudaStream_t stream;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cuGetExportTable((const void **)&exports, &(CUuuid){0}));
    if (strcmp(argv[1], "later") == 0) {
        start();
        stop();
    }
    OK(FAKE_LAUNCH(tick, stream, FAKE_US));
    if (strcmp(argv[2], "bridges") == 0) {
        start();
        exports->interrupt_launch(stop, start);
    } else {
        exports->interrupt_launch(start, outlasts ? stop : NULL);
    }
    OK(FAKE_LAUNCH(tick, stream, FAKE_US)); /* under way */
    if (outlasts) {
        OK(FAKE_LAUNCH(tick, stream, FAKE_US));
        start();
    }
    OK(FAKE_LAUNCH(tick, stream, FAKE_US)); /* next */
    OK(cudaStreamSynchronize(stream));
    return 0;
}
