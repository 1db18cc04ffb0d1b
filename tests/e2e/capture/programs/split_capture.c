/*
 * One graph's capture begins before a region, one of two streams spans a whole region, and one ends
 * after a region. Real work follows.
 */
#include <cuda_profiler_api.h>
#include <cuda_runtime_api.h>

#include "check.h"

static FAKE_KERNEL(captured);
static FAKE_KERNEL(first);
static FAKE_KERNEL(second);

int main(void) {
    cudaStream_t stream, other;
    cudaEvent_t done;
    cudaGraph_t graph;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    OK(cudaEventCreate(&done));

    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaProfilerStart());
    OK(FAKE_LAUNCH(captured, stream, FAKE_US));
    OK(cudaStreamEndCapture(stream, &graph));

    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaEventRecord(done, stream));
    OK(cudaStreamWaitEvent(other, done, 0));
    for (int region = 0; region < 2; region++) {
        OK(cudaProfilerStop());
        OK(cudaProfilerStart());
        OK(FAKE_LAUNCH(captured, other, FAKE_US));
    }
    OK(cudaEventRecord(done, other));
    OK(cudaStreamWaitEvent(stream, done, 0));
    OK(cudaStreamEndCapture(stream, &graph));

    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(FAKE_LAUNCH(captured, stream, FAKE_US));
    OK(cudaProfilerStop());
    OK(cudaStreamEndCapture(stream, &graph));

    OK(cudaProfilerStart());
    OK(FAKE_LAUNCH(first, stream, 200000 * FAKE_US));
    OK(cudaEventRecord(done, stream));
    OK(cudaStreamWaitEvent(other, done, 0));
    OK(FAKE_LAUNCH(second, other, FAKE_US));
    OK(cudaStreamSynchronize(other));
    return 0;
}
