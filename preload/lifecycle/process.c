/* The tracer's life in a process: asleep until CUDA is used, then awake until exit or fork. */
#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/config.h"
#include "base/say.h"
#include "call/call.h"
#include "call/driver.h"
#include "call/ranges.h"
#include "call/trigger.h"
#include "lifecycle/identity.h"
#include "lifecycle/recording.h"
#include "sink/definitions.h"
#include "sink/lane.h"
#include "sink/trace_file.h"
#include "sink/writer.h"
#include "stack/stack.h"

enum {
    NATIVE_DEPTH = 64,
    NATIVE_DEPTH_UNDER_PYTHON = 16,
    COUNT_BYTES = 64,
    MAX_CLOSING_LINES = 3, /* for a run whose processes have no ranks */
};
#define WAKE_PATIENCE_NS (5 * NS_PER_S)

static _Atomic pid_t tracing_pid;
static atomic_bool has_driver, has_context;

__attribute__((constructor)) static void on_load(void) {
    clock_note_load();
}

static void stop_capture(void) {
    capture_state = CAPTURE_OFF;
}

/* CUDA cannot be used in the child, and the locks and threads are the parent's. */
static void on_fork_in_child(void) {
    stop_capture();
    trace_file_abandon();
}

static bool open_trace(void) {
    if (trace_file_open() && writer_start(stop_capture))
        return true;
    say("cannot write %s: %s. The program runs untraced", trace_file_output()->path,
        strerror(errno));
    return false;
}

static void wake(void) {
    clock_start();
    uint64_t start_ns = clock_now_ns();
    config_load();
    if (!open_trace()) {
        stop_capture();
        return;
    }
    say_verbose("recording to %s", trace_file_output()->path);
    tracing_pid = getpid();
    pthread_atfork(NULL, NULL, on_fork_in_child);
    driver_open();
    identity_record_variables();
    stack_native_open(stack_python_open() ? NATIVE_DEPTH_UNDER_PYTHON : NATIVE_DEPTH);
    recording_start();
    dlerror(); /* our failed look-ups are not the program's */
    /* The writer may have failed already. */
    atomic_compare_exchange_strong(&capture_state, &(enum capture_state){CAPTURE_ASLEEP},
                                   CAPTURE_ON);
    ranges_record_early();
    lane_append_tracer_span(start_ns);
}

/* Waking needs the loader's lock, which a library's constructor holds while it waits here. */
static void wake_once(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static atomic_bool has_run_out_of_patience;
    if (has_run_out_of_patience)
        return;
    struct timespec deadline = clock_deadline(CLOCK_REALTIME, WAKE_PATIENCE_NS);
    if (pthread_mutex_timedlock(&lock, &deadline) != 0) {
        has_run_out_of_patience = true;
        define_note("Some threads' first calls are missing: they waited 5 s for the tracer to "
                    "start in another thread, and then went ahead.");
        return;
    }
    if (capture_state == CAPTURE_ASLEEP)
        wake();
    pthread_mutex_unlock(&lock);
}

void trigger_wake(void) {
    bool was_muted = call_mute(true);
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    wake_once();
    pthread_setcancelstate(cancel_state, NULL);
    call_mute(was_muted);
}

static void before_driver_ends(void) {
    if (tracing_pid == getpid())
        recording_stop();
}

/* Exit handlers run newest first, so ours must be newer than the driver's and the runtime's. */
void trigger_driver_ready(void) {
    if (!atomic_exchange(&has_driver, true))
        atexit(before_driver_ends);
}

void trigger_context_ready(uint32_t device) {
    if (!atomic_exchange(&has_context, true))
        atexit(before_driver_ends);
    recording_use_device(device);
}

static void print_count(char text[COUNT_BYTES], const char *before, uint64_t count,
                        const char *noun, const char *after) {
    snprintf(text, COUNT_BYTES, "%s%" PRIu64 " %s%s%s", before, count, noun, count == 1 ? "" : "s",
             after);
}

static void say_closing_line(const struct writer_totals *totals) {
    const struct output *output = trace_file_output();
    bool is_job = config.rank >= 0 && config.world_size > 1;
    if (config_flag("GPUTRACE_QUIET") ||
        (is_job ? config.rank > 0 : output->earlier_traces >= MAX_CLOSING_LINES))
        return;
    if (!recording_has_entered_region()) {
        say("%s is empty: the program never reached what GPUTRACE_RANGE names", output->path);
        return;
    }
    char calls[COUNT_BYTES], kernels[COUNT_BYTES] = "", losses[COUNT_BYTES] = "";
    print_count(calls, "", totals->calls, "call", "");
    /* Untimed kernels leave no record of their own, so none is not a count. */
    if (totals->kernels)
        print_count(kernels, ", ", totals->kernels, "kernel", "");
    if (counted_losses())
        print_count(losses, ", ", counted_losses(), "record", " lost");
    const char *next = output->path;
    int next_length = (int)strlen(next);
    if (is_job && !(next_length = (int)(basename(next) - next))) {
        next = ".";
        next_length = 1;
    }
    const char *quote = strpbrk(next, " \t\"$&()*;<>?[\\]`|") ? "'" : "";
    say("wrote %s (%s%s%s)%s. Next: gputrace-analyze %s%.*s%s", output->path, calls, kernels,
        losses, is_job ? ", and each other rank its own" : "", quote, next_length, next, quote);
}

/* As a launcher or a data-loading worker does, beside the processes that use the GPU. */
static bool only_counted_devices(const struct writer_totals *totals) {
    return has_driver && !has_context && !totals->kernels;
}

__attribute__((destructor)) static void on_unload(void) {
    if (tracing_pid != getpid()) {
        if (capture_state == CAPTURE_ASLEEP)
            say_verbose("no trace of %s: it never called CUDA", program_invocation_short_name);
        return;
    }
    int saved_errno = errno;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    recording_stop();
    if (capture_state == CAPTURE_ON)
        ranges_record_open();
    stop_capture();
    struct writer_totals totals;
    if (writer_finish(&totals) &&
        !(only_counted_devices(&totals) && trace_file_remove_unless_alone()))
        say_closing_line(&totals);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}
