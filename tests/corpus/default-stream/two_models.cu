// Two models are captured as graphs, and one is replayed in stream 0, so they take turns.
// Fixed: each is replayed in the stream that captured it.
// undecidable: both graphs are given one array, and an index into it.
#include "simulations.cuh"

constexpr int FRAMES = 45;

int main(int argc, char **argv) {
    const bool fixed = Options(argc, argv).has("--fixed");
    const Swarm layers(2, 48);
    cudaStream_t video = make_stream(cudaStreamDefault), audio = make_stream(cudaStreamDefault);
    load_kernels(orbit);
    cudaGraphExec_t detect = capture(video, [&] {
        for (int us : {300, 700, 500, 300}) {
            advance(layers, 0, us, video);
        }
    });
    cudaGraphExec_t transcribe = capture(audio, [&] {
        for (int us : {200, 600, 400}) {
            advance(layers, 1, us, audio);
        }
    });

    const double start_ms = start_work();
    for (int frame = 0; frame < FRAMES; frame++) {
        CHECK(cudaGraphLaunch(detect, video));
        CHECK(cudaGraphLaunch(transcribe, fixed ? audio : nullptr)); // planted: default-stream
    }
    stop_work(start_ms);
    return finish(layers.aged(0, 4 * FRAMES) && layers.aged(1, 3 * FRAMES));
}
