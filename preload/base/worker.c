#include "base/worker.h"

#include <signal.h>

#include "base/arch.h"
#include "base/clock.h"

static ARCH_THREAD_LOCAL bool is_worker;

/* These waits take the wall clock: their monotonic forms are newer than the glibc we support. */
static struct timespec wall_deadline(uint64_t from_now_ns) {
    return clock_deadline(CLOCK_REALTIME, from_now_ns);
}

static void *run(void *data) {
    struct worker *worker = data;
    is_worker = true;
    pthread_setname_np(pthread_self(), worker->name);
    while (!atomic_load(&worker->is_stopping)) {
        worker->tick(false);
        struct timespec deadline = wall_deadline(worker->period_ns);
        sem_timedwait(&worker->alarm, &deadline);
    }
    worker->tick(true);
    return NULL;
}

bool worker_start(struct worker *worker) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sem_init(&worker->alarm, 0, 0);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&worker->thread, NULL, run, worker) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    atomic_store(&worker->is_running, started);
    return started;
}

void worker_wake(struct worker *worker) {
    if (atomic_load(&worker->is_running))
        sem_post(&worker->alarm);
}

bool worker_stop(struct worker *worker, uint64_t patience_ns) {
    if (!atomic_exchange(&worker->is_running, false))
        return true;
    atomic_store(&worker->is_stopping, true);
    sem_post(&worker->alarm);
    struct timespec deadline = wall_deadline(patience_ns);
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    bool has_stopped = pthread_timedjoin_np(worker->thread, NULL, &deadline) == 0;
    pthread_setcancelstate(cancel_state, NULL);
    return has_stopped;
}

bool worker_is_current(void) {
    return is_worker;
}
