/* The places at which a process must wait for its probes: before it has new code or a new child. */
#pragma once

#include "bpf/abi.h"
#include "capture/probe/plan.h"
#include "capture/target.h"

enum bpf_gate {
    GATE_LOADED, /* the dynamic linker's _dl_debug_state */
    GATE_SPAWN,  /* fork, _Fork, vfork, clone, posix_spawn and posix_spawnp */
    /* All from here on come before an exec. They differ in their arguments. */
    GATE_EXECVE,
    GATE_EXECVEAT,
    GATE_FEXECVE,
    GATE_OTHER_EXEC,                 /* which program it is for cannot be told */
    GATE_SYSCALL = BPF_GATE_SYSCALL, /* syscall(), if it is asked for an exec */
};

/*
 * Adds PROBE_GATE probes, and no outcomes. Through a broker, a privileged exec that is missed
 * stops the process, so there are also gates that cost more than they would otherwise be worth.
 */
void gates_plan(const struct target *target, struct object *object, struct probe_plan *plan);
