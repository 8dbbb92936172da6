/*
 * Foresees whether an exec will give a process other ids or new capabilities. The file can change
 * in between, so nobody's safety may rest on this.
 */
#pragma once

#include "capture/probe/gates.h"

/* Both return the program's name, which the caller frees; or NULL if it brings no privilege. */

/* For a thread that is in a ptrace stop just past the gate. */
char *exec_privileged_program(pid_t tid, enum bpf_gate gate);
/* For a child that is to call execvp() with this name. */
char *exec_privileged_command(pid_t pid, const char *command);

/* False if that cannot be told. */
bool exec_is_under_way(pid_t tid);
