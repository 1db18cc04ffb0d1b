/* Lines on the program's stderr. They leave errno, stdio and the program's signals alone. */
#ifndef GPUTRACE_BASE_SAY_H
#define GPUTRACE_BASE_SAY_H

void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Only under GPUTRACE_VERBOSE. */
void say_verbose(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
