/* The calling thread's stacks, as the id of the innermost frame; 0 if there is none to be had. */
#ifndef GPUTRACE_STACK_STACK_H
#define GPUTRACE_STACK_STACK_H

#include <stdbool.h>
#include <stdint.h>

/* Loads libunwind. A depth is the most frames that are kept. */
void stack_native_open(unsigned depth);

/* The stack from the frame whose stack pointer is caller_sp outwards. */
uint32_t stack_native(const char *caller_sp);

/* If a library has been unloaded, makes every thread forget the stacks that it knows. */
void stack_native_note_unloads(void);

/* Whether the process is a CPython whose frames can be read. */
bool stack_python_open(void);

bool stack_python_is_open(void);
uint32_t stack_python(void);

#endif
