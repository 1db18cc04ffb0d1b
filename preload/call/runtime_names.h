/*
 * Which runtime function each return address into a copy of the runtime belongs to. Once that is
 * known, a launch needs no runtime callback to get the name that the user wrote.
 */
#ifndef GPUTRACE_CALL_RUNTIME_NAMES_H
#define GPUTRACE_CALL_RUNTIME_NAMES_H

#include <stdint.h>

/* name is a string id. */
void runtime_name_learn(uintptr_t return_address, uint32_t name);

/* 0 if the address is none of the runtime's, as far as is known. */
uint32_t runtime_name_at(uintptr_t return_address);

#endif
