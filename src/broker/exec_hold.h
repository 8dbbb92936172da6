/*
 * Releases a process that bpf/broker/exec_guard.h has held at a privileged exec. Each connection
 * with probes in the process has queued one fatal signal behind a stop. Its worker removes that
 * signal with ptrace, so the process runs only when all of them have done so.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Becomes the process's tracer, waiting while another worker is. ESRCH if it has ended. */
MUST_USE struct error *exec_hold_seize(pid_t pid, int process_fd);
/* For a process that was seized by mistake: it goes on as it would have. */
void exec_hold_leave(pid_t pid);

/* Resumes it until ptrace stops it at the delivery of one such signal. False if it has ended. */
bool exec_hold_reach_signal(pid_t pid, int process_fd);
/* Drops that signal. The process runs, or stops again if another connection holds it. */
void exec_hold_release(pid_t pid);
/* Kills the process, whether or not it is seized. */
void exec_hold_kill(pid_t pid, int process_fd);
