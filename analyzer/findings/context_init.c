#include "findings/inquiry.h"
#include "model/units.h"

#define SLOW_DRIVER_NS 1000000000

static void find(struct inquiry *inquiry, const struct finding_type *type) {
    const struct startup *startup = inquiry->diagnosis->startup;
    const struct startup_cost *largest[STARTUP_PART_COUNT] = {0}, *trigger = NULL;
    int64_t total_ns = 0;
    for (guint i = 0; i < startup->costs->len; i++) {
        const struct startup_cost *cost = &g_array_index(startup->costs, struct startup_cost, i);
        if (cost->part == STARTUP_MODULE_LOAD || cost->part == STARTUP_JIT)
            continue;
        total_ns += cost->cost_ns;
        if (!largest[cost->part] || cost->cost_ns > largest[cost->part]->cost_ns)
            largest[cost->part] = cost;
    }
    GString *detail = g_string_new(NULL);
    for (int part = 0; part < STARTUP_PART_COUNT; part++) {
        if (!largest[part])
            continue;
        trigger = !trigger || part == STARTUP_CONTEXT ? largest[part] : trigger;
        g_string_append_printf(detail, "%s %s, in %s at %s. ",
                               part == STARTUP_DRIVER ? "Starting the driver took"
                               : part == STARTUP_CONTEXT
                                   ? "Creating the context took"
                                   : "Set-up that this source does not show took",
                               units_duration(startup->part_ns[part]).text,
                               inquiry_call_name(inquiry, largest[part]->call),
                               inquiry_place(inquiry, largest[part]->call));
    }
    if (!trigger) {
        g_string_free(detail, TRUE);
        return;
    }
    struct finding *finding = inquiry_report(inquiry, type, trigger->call);
    bool is_driver_slow = startup->part_ns[STARTUP_DRIVER] >= SLOW_DRIVER_NS;
    finding->cost_ns = total_ns;
    finding->headline =
        g_strdup_printf("%s paid %s to start CUDA", inquiry_call_name(inquiry, trigger->call),
                        units_duration(total_ns).text);
    finding->detail = g_strchomp(g_string_free(detail, FALSE));
    finding->fix =
        g_strdup(is_driver_slow ? "The driver's part is long: turn persistence mode on (nvidia-smi "
                                  "-pm 1, as root), and hide unused GPUs with CUDA_VISIBLE_DEVICES."
                                : "Every process pays this once, in whichever CUDA call comes "
                                  "first. Keep it out of timings; events cannot measure it.");
}

const struct finding_type context_init_finding = {
    .id = "context-init",
    .title = "Starting the driver and the context",
    .severity = SEVERITY_INFO,
    .meaning = "The first CUDA call starts the driver and creates a context, whatever that call "
               "is, even cudaEventCreate. That takes "
               "tenths of a second, or many seconds where the driver has to wake the GPUs.",
    .remedy =
        "If the driver's part is seconds, turn persistence mode on and limit CUDA_VISIBLE_DEVICES. "
        "Otherwise do more work in "
        "each process, or make the first call on another thread while the program reads its input.",
    .find = find,
};
