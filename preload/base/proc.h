/* What /proc and /sys say. */
#ifndef GPUTRACE_BASE_PROC_H
#define GPUTRACE_BASE_PROC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct proc_status {
    pid_t parent, group;
    uint64_t start_ticks;
};

bool proc_read_status(pid_t pid, struct proc_status *status);

/* Whether the process was started with this library in LD_PRELOAD. */
bool proc_is_preloaded(pid_t pid);

/* Reads the start of a small file as a string. False if it is missing or empty. */
bool proc_read_text(const char *path, char *text, size_t size_bytes);

#endif
