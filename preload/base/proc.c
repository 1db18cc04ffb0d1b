#include "base/proc.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/loader.h"

bool proc_read_text(const char *path, char *text, size_t size_bytes) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    ssize_t read_bytes = read(file, text, size_bytes - 1);
    close(file);
    text[read_bytes > 0 ? read_bytes : 0] = '\0';
    return read_bytes > 0;
}

bool proc_read_status(pid_t pid, struct proc_status *status) {
    enum {
        FIRST_NUMBER = 4,
        PARENT = 4,
        GROUP = 5,
        START_TIME = 22
    }; /* as in proc(5) */
    char path[64];
    char text[1024];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    char *at = proc_read_text(path, text, sizeof text) ? strrchr(text, ')') : NULL;
    if (!at || strlen(at) < strlen(") R "))
        return false;
    at += strlen(") R ");
    uint64_t fields[START_TIME + 1];
    for (int i = FIRST_NUMBER; i <= START_TIME; i++)
        fields[i] = strtoull(at, &at, 10);
    *status = (struct proc_status){(pid_t)fields[PARENT], (pid_t)fields[GROUP], fields[START_TIME]};
    return true;
}

bool proc_is_preloaded(pid_t pid) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/environ", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    const char *library = basename(loader_own_path());
    char *entry = NULL;
    size_t capacity_bytes = 0;
    bool found = false;
    while (!found && getdelim(&entry, &capacity_bytes, '\0', file) > 0)
        found = strncmp(entry, "LD_PRELOAD=", strlen("LD_PRELOAD=")) == 0 && strstr(entry, library);
    free(entry);
    fclose(file);
    return found;
}
