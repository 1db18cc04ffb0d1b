// A wave solver that times its start-up and its loop, and gets both wrong. Start-up is paid by the
// first CUDA call, whichever that is, and a host clock around launches times only their issue.
//
//   (default)  times with events, whose creation has paid for start-up before any timer runs
//   --clock    times with the host clock, and stops it while the GPU is still working
//   --fixed    times the first call, and waits for the GPU before it stops the clock
#include "demo.h"

constexpr int THREADS = 128;
constexpr int NODES = 16384 * THREADS;
constexpr int ENTRIES = 32768 * THREADS;
constexpr int STEPS = 1000;
constexpr float STIFFNESS = -0.001f;

struct Model {
    int *rows, *columns;
    float *weights, *a, *b, *c, *d;
};

__global__ void sparse_product(Model model) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&model.c[model.rows[i]], model.weights[i] * model.a[model.columns[i]]);
}

__host__ __device__ inline float next_amplitude(float a, float b, float c, float d) {
    return fmaf(c, d, 2 * a - b);
}

__global__ void advance(Model model) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float a = model.a[i];
    model.a[i] = next_amplitude(a, model.b[i], model.c[i], model.d[i]);
    model.b[i] = a;
    model.c[i] = 0;
}

template <typename T, typename Generator> static T *upload(int count, Generator value_at) {
    T *host = new T[count];
    for (int i = 0; i < count; i++) {
        host[i] = value_at(i);
    }
    T *device;
    CHECK(cudaMalloc(&device, count * sizeof(T)));
    CHECK(cudaMemcpy(device, host, count * sizeof(T), cudaMemcpyHostToDevice));
    delete[] host;
    return device;
}

// Every row averages two nodes and all nodes start alike, so one scalar predicts them all.
static Model upload_model() {
    Model model;
    model.rows = upload<int>(ENTRIES, [](int i) { return i % NODES; });
    model.columns = upload<int>(ENTRIES, [](int i) { return int(i * 2654435761U % NODES); });
    model.weights = upload<float>(ENTRIES, [](int) { return 0.5f; });
    model.a = upload<float>(NODES, [](int) { return 1.0f; });
    model.b = upload<float>(NODES, [](int) { return 1.0f; });
    model.c = upload<float>(NODES, [](int) { return 0.0f; });
    model.d = upload<float>(NODES, [](int) { return STIFFNESS; });
    return model;
}

static float expected_amplitude() {
    float a = 1, b = 1;
    for (int step = 0; step < STEPS; step++) {
        float next = next_amplitude(a, b, a, STIFFNESS);
        b = a;
        a = next;
    }
    return a;
}

static void issue_steps(const Model &model) {
    for (int step = 0; step < STEPS; step++) {
        sparse_product<<<ENTRIES / THREADS, THREADS>>>(model);
        advance<<<NODES / THREADS, THREADS>>>(model);
    }
    CHECK(cudaGetLastError());
}

static Model solve_timed_by_events() {
    cudaEvent_t start, stop;
    float elapsed_ms;
    const double before_ms = now_ms();
    CHECK(cudaEventCreate(&start));
    print_value("first_call_ms", now_ms() - before_ms);
    CHECK(cudaEventCreate(&stop));

    CHECK(cudaEventRecord(start));
    CHECK(cudaFree(0)); // Meant to establish the context.
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    CHECK(cudaEventElapsedTime(&elapsed_ms, start, stop));
    print_value("context_ms", elapsed_ms);

    Model model = upload_model();
    CHECK(cudaEventRecord(start));
    issue_steps(model);
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    CHECK(cudaEventElapsedTime(&elapsed_ms, start, stop));
    print_value("loop_ms", elapsed_ms);
    return model;
}

static Model solve_timed_by_clock(bool wait_for_gpu) {
    double start_ms = now_ms();
    CHECK(cudaFree(0));
    const double context_ms = now_ms() - start_ms;
    print_value("first_call_ms", context_ms);
    print_value("context_ms", context_ms);

    Model model = upload_model();
    start_ms = now_ms();
    issue_steps(model);
    if (wait_for_gpu) {
        CHECK(cudaDeviceSynchronize());
    }
    print_value("loop_ms", now_ms() - start_ms);
    return model;
}

int main(int argc, char **argv) {
    const Options options(argc, argv, {"--clock", "--fixed"});
    const bool fixed = options.has("--fixed");
    const Model model =
        fixed || options.has("--clock") ? solve_timed_by_clock(fixed) : solve_timed_by_events();

    float amplitude;
    CHECK(cudaMemcpy(&amplitude, model.a + NODES - 1, sizeof amplitude, cudaMemcpyDeviceToHost));
    print_value("amplitude", amplitude);
    return finish(fabsf(amplitude - expected_amplitude()) < 1e-3f);
}
