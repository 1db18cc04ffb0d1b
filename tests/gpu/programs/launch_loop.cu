// A long loop of launches and then a graph's replays. With --threads, several threads share the
// loop and also make quick queries. With --regions, the main thread meanwhile starts and stops the
// profiler again and again. With --graphs, those threads replay graphs instead.
#include "demo.h"

#include <atomic>
#include <cuda_profiler_api.h>
#include <thread>
#include <vector>

constexpr int LAUNCHES = 200000;
constexpr int THREADS = 4;
constexpr int GRAPH_NODES = 10;
constexpr int REPLAYS = 20;

__global__ void in_loop() {}
__global__ void in_graph() {}

static std::atomic<int> loops_done;

static void loop(int launches, bool asks) {
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (int i = 0, device; i < launches; i++) {
        in_loop<<<1, 1, 0, stream>>>(); // planted: loop
        if (asks) {
            CHECK(cudaGetDevice(&device));
        }
    }
    CHECK(cudaStreamSynchronize(stream));
    loops_done++;
}

static void replay(int replays) {
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    for (int i = 0; i < GRAPH_NODES; i++) {
        in_graph<<<1, 1, 0, stream>>>();
    }
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    for (int i = 0; i < replays; i++) {
        CHECK(cudaGraphLaunch(executable, stream)); // planted: graph
    }
    CHECK(cudaStreamSynchronize(stream));
    loops_done++;
}

int main(int argc, char **argv) {
    const Options options(argc, argv, {"--threads", "--regions", "--graphs"});
    if (options.has("--threads")) {
        std::vector<std::thread> threads;
        for (int i = 0; i < THREADS; i++) {
            if (options.has("--graphs")) {
                threads.emplace_back(replay, LAUNCHES / THREADS / GRAPH_NODES);
            } else {
                threads.emplace_back(loop, LAUNCHES / THREADS, true);
            }
        }
        for (bool starts = true; options.has("--regions") && loops_done < THREADS;
             starts = !starts) {
            CHECK(starts ? cudaProfilerStart() : cudaProfilerStop());
            std::this_thread::sleep_for(std::chrono::microseconds(500));
        }
        for (std::thread &thread : threads) {
            thread.join();
        }
    } else {
        loop(LAUNCHES, false);
    }
    replay(REPLAYS);
    print_value("kernels", LAUNCHES + GRAPH_NODES * REPLAYS);
    return finish(true);
}
