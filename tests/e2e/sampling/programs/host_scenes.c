/* host_scenes STEP...: each step keeps the host busy or waiting in one way, for SCENE_MS. */
#include <alloca.h>
#include <arpa/inet.h>
#include <cuda_profiler_api.h>
#include <cuda_runtime_api.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "check.h"

#define SCENE __attribute__((noinline)) static void

enum {
    SCENE_MS = 200
};

static FAKE_KERNEL(tick);
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t barrier;
static atomic_int signals_handled;

static long cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

SCENE compute(long unused) {
    for (long end_ms = cpu_ms() + SCENE_MS; cpu_ms() < end_ms;)
        for (volatile int i = 0; i < 200000; i++) {
        }
}

SCENE nap(long ms) {
    OK(usleep((ms ?: SCENE_MS) * 1000)); // naps
}

SCENE use_cuda(long unused) {
    OK(cudaFree(NULL));
}

SCENE wait_for_gpu(long unused) {
    OK(FAKE_LAUNCH(tick, NULL, SCENE_MS * FAKE_MS));
    OK(cudaDeviceSynchronize());
}

SCENE profile(long starts) {
    OK(starts ? cudaProfilerStart() : cudaProfilerStop());
}

/* Leaves return addresses on the stack, for a later frame to hold. */
SCENE litter(long depth) {
    if (depth)
        litter(depth - 1);
    __asm__ volatile("");
}

SCENE nap_in_grown_frame(long size_bytes) {
    char *room = alloca(size_bytes);
    __asm__ volatile("" : : "r"(room) : "memory");
    nap(0);
    __asm__ volatile("");
}

SCENE grow_frame(long size_bytes) {
    litter(200);
    nap_in_grown_frame(size_bytes);
    __asm__ volatile("");
}

SCENE descend(long depth, void (*scene)(long)) {
    volatile char room[200] = {0};
    if (depth)
        descend(depth - 1, scene);
    else
        scene(0);
    room[1] = room[0];
}

SCENE go_deep(long computes) {
    descend(700, computes ? compute : nap);
    __asm__ volatile("");
}

SCENE nap_in_handler(int number) {
    nap(0);
    __asm__ volatile("");
}

SCENE raise_signal(long unused) {
    OK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = nap_in_handler}, NULL));
    OK(raise(SIGUSR1));
}

static int quiet_pipe(void) {
    int ends[2];
    OK(pipe(ends));
    return ends[0];
}

static int quiet_socket(int family) {
    int ends[2];
    if (family == AF_UNIX)
        OK(socketpair(family, SOCK_STREAM, 0, ends));
    return family == AF_UNIX ? ends[0] : socket(family, SOCK_DGRAM, 0);
}

static int quiet_file(long kind) {
    return kind == 0   ? quiet_pipe()
           : kind == 1 ? quiet_socket(AF_UNIX)
           : kind == 2 ? quiet_socket(AF_INET)
                       : posix_openpt(O_RDWR | O_NOCTTY);
}

SCENE wait_in_poll(long kind) {
    OK(poll((struct pollfd[]){{quiet_pipe(), POLLIN}, {quiet_file(kind), POLLIN}}, 2, SCENE_MS));
}

SCENE wait_in_select(long kind) {
    fd_set files;
    FD_ZERO(&files);
    int first = quiet_pipe(), second = quiet_file(kind);
    FD_SET(first, &files);
    FD_SET(second, &files);
    OK(select(second + 1, &files, NULL, NULL, &(struct timeval){0, SCENE_MS * 1000}));
}

SCENE wait_in_epoll(long kind) {
    int set = epoll_create1(0);
    struct epoll_event event = {EPOLLIN};
    OK(epoll_ctl(set, EPOLL_CTL_ADD, quiet_pipe(), &event));
    OK(epoll_ctl(set, EPOLL_CTL_ADD, quiet_file(kind), &event));
    OK(epoll_wait(set, &event, 1, SCENE_MS));
}

SCENE write_file(long unused) {
    static char block[4 << 20];
    int file = open(".", O_TMPFILE | O_WRONLY, 0600);
    for (long end_ms = cpu_ms() + SCENE_MS; cpu_ms() < end_ms;)
        EXPECT(sizeof block, pwrite(file, block, sizeof block, 0));
    OK(close(file));
}

static void *hold_lock(void *kind) {
    pthread_setname_np(pthread_self(), "holder");
    OK(kind ? pthread_rwlock_wrlock(&rwlock) : pthread_mutex_lock(&mutex));
    pthread_barrier_wait(&barrier);
    nap(0);
    OK(kind ? pthread_rwlock_unlock(&rwlock) : pthread_mutex_unlock(&mutex));
    return NULL;
}

SCENE wait_for_lock(long kind) {
    pthread_t thread;
    OK(pthread_barrier_init(&barrier, NULL, 2));
    OK(pthread_create(&thread, NULL, hold_lock, (void *)kind));
    pthread_barrier_wait(&barrier);
    OK(kind == 0   ? pthread_mutex_lock(&mutex)
       : kind == 1 ? pthread_rwlock_rdlock(&rwlock)
                   : pthread_rwlock_wrlock(&rwlock));
    OK(pthread_join(thread, NULL));
}

static long producer_scenes = 1;

static void *produce(void *name) {
    pthread_setname_np(pthread_self(), name);
    for (long scene = 0; scene < producer_scenes; scene++)
        compute(0);
    return NULL;
}

SCENE lengthen_producers(long times) {
    producer_scenes = times;
}

SCENE run_producers(long count) {
    pthread_t threads[count];
    for (long i = 0; i < count; i++)
        OK(pthread_create(&threads[i], NULL, produce, "producer"));
    for (long i = 0; i < count; i++)
        OK(pthread_join(threads[i], NULL));
}

SCENE run_cudas_helper(long unused) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, produce, "cuda-EvtHandlr"));
    OK(pthread_join(thread, NULL));
}

static void *wait_for_work(void *unused) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    OK(pthread_mutex_lock(&lock));
    for (;;)
        pthread_cond_wait(&never, &lock);
    return NULL;
}

SCENE start_pool(long count) {
    pthread_t thread;
    for (long i = 0; i < count; i++)
        OK(pthread_create(&thread, NULL, wait_for_work, NULL));
}

SCENE use_one_cpu(long unused) {
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    OK(sched_setaffinity(0, sizeof one, &one));
}

/* As a fork server does, the child only waits for children of its own. */
SCENE run_grandchildren(long count) {
    if (!fork()) {
        for (long i = 0; i < count; i++) {
            if (!fork()) {
                compute(0);
                nap(2 * SCENE_MS);
                _exit(0);
            }
        }
        while (wait(NULL) > 0) {
        }
        _exit(0);
    }
    EXPECT(true, wait(NULL) > 0);
}

SCENE go_on_in_child(long unused) {
    int status = 0;
    if (!fork())
        return;
    wait(&status);
    exit(status != 0);
}

static void refuse(long call) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}));
}

SCENE refuse_perf(long unused) {
    refuse(SYS_perf_event_open);
}

SCENE refuse_close_range(long unused) {
    refuse(436);
}

SCENE refuse_unshare(long unused) {
    refuse(SYS_unshare);
}

static void count_signal(int number) {
    signals_handled++;
}

SCENE handle_sigurg(long unused) {
    signal(SIGURG, count_signal);
}

SCENE expect_signals(long most) {
    EXPECT(true, signals_handled <= most);
}

/* Sleeps that a signal would cut short, between bursts of work. */
SCENE nap_often(long count) {
    for (long i = 0; i < count; i++) {
        for (volatile int j = 0; j < 200000; j++) {
        }
        OK(usleep(200));
    }
}

SCENE print_descriptors(long count) {
    int lowest = 1 << 30, highest = 0;
    for (long i = 0; i < count; i++) {
        int file = dup(0);
        lowest = file < lowest ? file : lowest;
        highest = file > highest ? file : highest;
        OK(close(file));
    }
    printf("descriptors %d %d\n", lowest, highest);
}

SCENE close_all(long unused) {
    for (int file = 3; file < 1024; file++)
        close(file);
}

static int early_pipe[2];

SCENE open_pipe(long unused) {
    OK(pipe2(early_pipe, O_NONBLOCK));
}

SCENE expect_pipe_to_end(long unused) {
    char byte;
    OK(close(early_pipe[1]));
    EXPECT(0, read(early_pipe[0], &byte, 1));
}

/* It changes nothing, but like CLONE_NEWUSER it fails if there are other threads. */
SCENE need_one_thread(long count) {
    for (long i = 0; i < count; i++)
        printf("unshare %d\n", unshare(CLONE_THREAD));
}

/* Only this thread is refused, as if the others had kept capabilities that it has given up. */
SCENE fail_to_change_ids(long which) {
    static const long calls[] = {SYS_setuid,    SYS_setgid,    SYS_setreuid, SYS_setregid,
                                 SYS_setresuid, SYS_setresgid, SYS_setgroups};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        refuse(calls[i]);
    uid_t user = getuid();
    gid_t group = getgid();
    int results[] = {
        which == 0 && setuid(user),
        which == 1 && setgid(group),
        which == 2 && seteuid(user),
        which == 3 && setegid(group),
        which == 4 && setreuid(user, user),
        which == 5 && setregid(group, group),
        which == 6 && setresuid(user, user, user),
        which == 7 && setresgid(group, group, group),
        which == 8 && setgroups(1, &group),
        which == 9 && initgroups("nobody", group),
    };
    EXPECT(true, results[which]);
    EXPECT(EPERM, errno);
}

SCENE fail_to_exec(long count) {
    for (long i = 0; i < count; i++)
        EXPECT(-1, execl("/no/such/program", "program", NULL));
}

static void *outlive_main(void *unused) {
    nap(0);
    printf("last\n");
    return NULL;
}

SCENE end_main_thread(long unused) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, outlive_main, NULL));
    pthread_exit(NULL);
}

#define STEP(name) {#name, name},
static const struct {
    const char *name;
    void (*run)(long);
} steps[] = {
    /* clang-format off */
    STEP(compute) STEP(nap) STEP(use_cuda) STEP(wait_for_gpu) STEP(profile) STEP(grow_frame)
    STEP(go_deep) STEP(raise_signal) STEP(wait_in_poll) STEP(wait_in_select) STEP(wait_in_epoll)
    STEP(write_file) STEP(wait_for_lock) STEP(run_producers) STEP(run_cudas_helper) STEP(start_pool)
    STEP(use_one_cpu) STEP(run_grandchildren) STEP(go_on_in_child) STEP(refuse_perf)
    STEP(refuse_close_range) STEP(refuse_unshare) STEP(handle_sigurg) STEP(expect_signals)
    STEP(nap_often) STEP(print_descriptors) STEP(close_all) STEP(open_pipe)
    STEP(expect_pipe_to_end) STEP(need_one_thread) STEP(end_main_thread)
    STEP(fail_to_change_ids) STEP(fail_to_exec) STEP(lengthen_producers)
    /* clang-format on */
};

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        const char *name = strsep(&argv[i], "=");
        size_t step = 0;
        while (!is(steps[step].name, name))
            EXPECT(true, ++step < sizeof steps / sizeof *steps);
        steps[step].run(argv[i] ? number(argv[i]) : 0);
    }
    return 0;
}
