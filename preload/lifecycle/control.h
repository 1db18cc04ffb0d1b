/* Reads the GPUTRACE_CONTROL file. It is never written, so every rank of a job can share one. */
#ifndef GPUTRACE_LIFECYCLE_CONTROL_H
#define GPUTRACE_LIFECYCLE_CONTROL_H

enum control_command {
    CONTROL_NONE,
    CONTROL_START,
    CONTROL_STOP,
    CONTROL_SNAPSHOT,
};

/* The command in the file, if it was written since the last call. */
enum control_command control_read(void);

#endif
