/*
 * The tracer's use of CUPTI, from loading it to giving it up. The caller lets one thread in at a
 * time, and never from inside a CUPTI callback. All but session_open() need an open session.
 */
#ifndef GPUTRACE_CUPTI_SESSION_H
#define GPUTRACE_CUPTI_SESSION_H

#include "base/worker.h"
#include "format/codes.h"

/* TIMING_ON, or why not, which it also puts in a note. `collector` calls session_collect(). */
enum timing_state session_open(struct worker *collector);

/* Starts or stops timing GPU work. False if CUPTI refuses. */
bool session_record(bool is_recording);

void session_sample_dram(uint32_t device);
void session_stop_sampling(void);
void session_follow_managed_memory(void);

/* Takes in what is finished. Unless it is urgent, CUPTI is asked for it only now and then. */
void session_collect(bool is_urgent);

/* Takes in everything, and leaves CUPTI free for another tool. */
void session_close(void);

uint32_t session_cupti_version(void);

#endif
