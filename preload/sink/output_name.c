#include "sink/output_name.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/config.h"
#include "base/proc.h"
#include "format/container.h"
#include "format/hash.h"

/*
 * The ranks of one launch share its id. Otherwise a run is all that descends from the outermost
 * preloaded process of this process group: a shell's job, or a script and what it starts.
 */
static uint64_t find_run_id(void) {
    static const char *const launch_variables[] = {"PMIX_NAMESPACE", "SLURM_JOB_ID",
                                                   "SLURM_STEP_ID", NULL};
    uint64_t id = 0;
    for (size_t i = 0; config.world_size > 1 && launch_variables[i]; i++) {
        const char *value = getenv(launch_variables[i]);
        if (value)
            id = hash_word(id, hash_bytes(value, strlen(value)));
    }
    if (id)
        return id;

    pid_t root = getpid();
    struct proc_status status = {0};
    struct proc_status parent;
    proc_read_status(root, &status);
    /* A launcher gives each rank a process group of its own. */
    bool crosses_group = config.world_size > 1;
    while (status.parent > 0 && proc_read_status(status.parent, &parent) &&
           (crosses_group || (parent.group == status.group && proc_is_preloaded(status.parent)))) {
        crosses_group = false;
        root = status.parent;
        status = parent;
    }
    char boot[64] = "";
    proc_read_text("/proc/sys/kernel/random/boot_id", boot, sizeof boot);
    return hash_word(hash_word(hash_bytes(boot, strlen(boot)), (uint64_t)root), status.start_ticks);
}

static uint64_t start_wall_ns(void) {
    return clock_read_ns(CLOCK_REALTIME) - clock_now_ns();
}

static void print_placeholder(FILE *out, char letter) {
    char text[HOST_NAME_MAX + 1] = "";
    time_t start_s = (time_t)(start_wall_ns() / NS_PER_S);
    struct tm start;
    switch (letter) {
    case 'p':
        fprintf(out, "%d", getpid());
        break;
    case 'h':
        gethostname(text, sizeof text - 1);
        fputs(text, out);
        break;
    case 'r':
        fprintf(out, "%d", config.rank < 0 ? 0 : config.rank);
        break;
    case 'j':
        for (const char *at = config.job ? config.job : "nojob"; *at; at++)
            fputc(*at == '/' ? '_' : *at, out);
        break;
    case 't':
        strftime(text, sizeof text, "%Y%m%d-%H%M%S", gmtime_r(&start_s, &start));
        fputs(text, out);
        break;
    case '%':
        fputc('%', out);
        break;
    default:
        fprintf(out, "%%%c", letter);
    }
}

static void print_pattern(FILE *out, const char *pattern) {
    for (const char *at = pattern; *at; at++) {
        if (*at == '%' && at[1])
            print_placeholder(out, *++at);
        else
            fputc(*at, out);
    }
}

static bool expand_pattern(char *path) {
    FILE *out = fmemopen(path, PATH_MAX, "w");
    if (!out)
        return false;
    print_pattern(out, config.output ? config.output : "trace.zst");
    fflush(out);
    size_t length = strlen(path);
    bool ends_in_slash = length && path[length - 1] == '/';
    struct stat status;
    if (ends_in_slash)
        mkdir(path, 0777);
    if (ends_in_slash || (stat(path, &status) == 0 && S_ISDIR(status.st_mode))) {
        fprintf(out, "%s%s", ends_in_slash ? "" : "/", program_invocation_short_name);
        print_pattern(out, config.rank < 0 ? ".%h.%p.zst" : ".rank%r.%h.%p.zst");
    }
    fclose(out);
    errno = ENAMETOOLONG;
    return strnlen(path, PATH_MAX) < PATH_MAX - 64; /* leaves room for every suffix */
}

int output_stem_length(const char *path) {
    const char *extension = strrchr(path, '.');
    return (int)(extension && strcmp(extension, ".zst") == 0 ? (size_t)(extension - path)
                                                             : strlen(path));
}

/* 0 for a file that is no trace. */
static uint64_t run_id_of(int file) {
    struct trace_header header;
    bool is_trace = pread(file, &header, sizeof header, 0) == sizeof header &&
                    frame_tag_equal(&header.tag, &trace_header_tag);
    return is_trace ? header.run_id : 0;
}

static bool retire(const char *path) {
    char old[2 * PATH_MAX];
    snprintf(old, sizeof old, "%s.old", path);
    return rename(path, old) == 0;
}

/* Whether create_beside() could have made the name from `first`. */
static bool is_sibling_name(const char *name, const char *first) {
    size_t stem_length = output_stem_length(first);
    if (strncmp(name, first, stem_length) != 0 || name[stem_length] != '.')
        return false;
    const char *at = name + stem_length + 1;
    if (strncmp(at, "rank", strlen("rank")) == 0)
        at += strlen("rank");
    size_t length = strspn(at, "0123456789.");
    return length && strcmp(at + length, first[stem_length] ? "zst" : "") == 0;
}

/* Counts the files in the path's folder, other than itself, for which `visit` is true. */
static unsigned visit_folder(const char *path, uint64_t run_id,
                             bool (*visit)(const char *other, const char *path, uint64_t run_id)) {
    const char *name = basename(path);
    int directory_length = (int)(name - path);
    char other[PATH_MAX + NAME_MAX];
    snprintf(other, sizeof other, "%.*s.", directory_length, path);
    DIR *directory = opendir(other);
    unsigned count = 0;
    for (struct dirent *entry; directory && (entry = readdir(directory));) {
        snprintf(other, sizeof other, "%.*s%s", directory_length, path, entry->d_name);
        count += strcmp(entry->d_name, name) != 0 && visit(other, path, run_id);
    }
    if (directory)
        closedir(directory);
    return count;
}

static uint64_t run_id_at(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return 0;
    uint64_t run_id = run_id_of(file);
    close(file);
    return run_id;
}

static bool is_sibling(const char *other, const char *path, uint64_t run_id) {
    return is_sibling_name(basename(other), basename(path)) && run_id_at(other) == run_id;
}

static bool retire_sibling(const char *other, const char *path, uint64_t run_id) {
    return is_sibling(other, path, run_id) && retire(other);
}

static bool predates_process(const struct stat *file) {
    /* File times lag the clock by a tick, which must not make a newborn file look old. */
    uint64_t lag_ns = file->st_size ? 0 : 20 * NS_PER_MS;
    return (uint64_t)file->st_mtim.tv_sec * NS_PER_S + (uint64_t)file->st_mtim.tv_nsec + lag_ns <
           start_wall_ns();
}

/* A file of the user's that was named by mistake must not be rotated out of existence. */
static bool may_be_trace(const char *path, uint64_t run_id, const struct stat *file) {
    return run_id || !file->st_size || path[output_stem_length(path)];
}

/* Moves an earlier run's trace out of the way. One that is, or may be, this run's stays. */
static bool retire_if_earlier(const char *path, uint64_t own_run_id) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return errno == ENOENT;
    /* Holding the lock, and still finding the same file there, shuts out other claimants. */
    bool is_live = flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    struct stat opened;
    struct stat named;
    uint64_t run_id = run_id_of(file);
    bool retired = !is_live && run_id != own_run_id && fstat(file, &opened) == 0 &&
                   may_be_trace(path, run_id, &opened) && stat(path, &named) == 0 &&
                   opened.st_ino == named.st_ino && predates_process(&opened) && retire(path);
    if (retired && run_id)
        visit_folder(path, run_id, retire_sibling);
    close(file);
    return retired;
}

static bool create(struct output *output) {
    for (int attempt = 0; attempt < 2; attempt++) {
        output->file = open(output->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (output->file >= 0) {
            flock(output->file, LOCK_EX);
            return true;
        }
        if (errno != EEXIST)
            return false;
        if (!retire_if_earlier(output->path, output->run_id))
            break;
    }
    errno = EEXIST;
    return false;
}

static bool create_beside(struct output *output) {
    enum {
        MAX_ATTEMPTS = 1000
    }; /* a pid repeats after exec, and in containers */
    char first[PATH_MAX];
    memcpy(first, output->path, sizeof first);
    int stem_length = output_stem_length(first);
    output->earlier_traces = 1 + visit_folder(first, output->run_id, is_sibling);
    for (int attempt = config.rank < 0; attempt < MAX_ATTEMPTS; attempt++) {
        FILE *out = fmemopen(output->path, PATH_MAX, "w");
        if (!out)
            return false;
        fprintf(out, "%.*s", stem_length, first);
        print_pattern(out, config.rank < 0 ? "" : ".rank%r");
        print_pattern(out, attempt ? ".%p" : "");
        if (attempt > 1)
            fprintf(out, ".%d", attempt);
        fputs(first + stem_length, out);
        fclose(out);
        if (create(output))
            return true;
        if (errno != EEXIST)
            return false;
    }
    return false;
}

bool output_claim(struct output *output) {
    output->run_id = find_run_id();
    if (!expand_pattern(output->path))
        return false;
    struct stat status;
    output->is_regular = stat(output->path, &status) != 0 || S_ISREG(status.st_mode);
    if (output->is_regular)
        return create(output) || (errno == EEXIST && create_beside(output));
    /* Opening a pipe that nobody reads must not hang the program. */
    output->file = open(output->path, O_WRONLY | O_CLOEXEC | O_NONBLOCK);
    return output->file >= 0 && fcntl(output->file, F_SETFL, 0) == 0;
}

/* Under a batch system ranks share an id that their launcher lacks, so recent traces count too. */
static bool is_companion(const char *other, const char *path, uint64_t run_id) {
    struct stat status;
    bool is_named_so =
        other[output_stem_length(other)] || is_sibling_name(basename(other), basename(path));
    uint64_t other_id = is_named_so ? run_id_at(other) : 0;
    return other_id &&
           (other_id == run_id || (stat(other, &status) == 0 && !predates_process(&status)));
}

bool output_has_companions(const struct output *output, const char *absolute_path) {
    return output->earlier_traces || visit_folder(absolute_path, output->run_id, is_companion);
}
