// Three solvers run in per-thread default streams. A progress display reads a counter with a plain
// cudaMemcpy, which fences them all. Fixed: it copies in its own per-thread stream.
#include "simulations.cuh"

constexpr int SOLVERS = 3;
constexpr int STEP_US[SOLVERS] = {1100, 2300, 4100};
constexpr int TOTAL_US = 82000;

static void run_solver(Swarm swarm, int group) {
    for (int step = 0; step < TOTAL_US / STEP_US[group]; step++) {
        advance(swarm, group, STEP_US[group], cudaStreamPerThread);
        CHECK(cudaStreamSynchronize(cudaStreamPerThread));
    }
}

int main(int argc, char **argv) {
    const bool fixed = Options(argc, argv).has("--fixed");
    const Swarm swarm(SOLVERS, 24);
    float *shown = host_cells(1, true);
    load_kernels(orbit);

    const double start_ms = start_work();
    std::vector<std::thread> solvers;
    for (int group = 0; group < SOLVERS; group++) {
        solvers.emplace_back(run_solver, swarm, group);
    }
    for (int refresh = 0; refresh < 20; refresh++) {
        std::this_thread::sleep_for(std::chrono::microseconds(1400));
        if (fixed) {
            CHECK(cudaMemcpyAsync(shown, swarm.bodies, 4, DOWN, cudaStreamPerThread));
            CHECK(cudaStreamSynchronize(cudaStreamPerThread));
        } else {
            CHECK(cudaMemcpy(shown, swarm.bodies, 4, DOWN)); // planted: default-stream
        }
    }
    for (std::thread &solver : solvers) {
        solver.join();
    }
    leave_out_of_checksum(shown); // It is whatever the solvers had reached.
    stop_work(start_ms);
    bool ok = true;
    for (int group = 0; group < SOLVERS; group++) {
        ok = ok && swarm.aged(group, TOTAL_US / STEP_US[group]);
    }
    return finish(ok);
}
