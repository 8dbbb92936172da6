/*
 * The broker's side of a hold. Each connection that has probed the process has left one fatal
 * signal in it, and takes one back, so the process runs only when all have.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Becomes its tracer, once no other worker is. ESRCH if it has ended. */
MUST_USE struct error *exec_hold_seize(pid_t pid, int process_fd);
/* For a process that was seized by mistake: it goes on as it would have. */
void exec_hold_leave(pid_t pid);

/* Brings it to the brink of one such signal, where it waits. False if it has ended. */
bool exec_hold_reach_signal(pid_t pid, int process_fd);
/* Drops that signal. The process runs, or stops again if another connection holds it. */
void exec_hold_release(pid_t pid);
/* Whether or not it is seized. */
void exec_hold_kill(pid_t pid, int process_fd);
