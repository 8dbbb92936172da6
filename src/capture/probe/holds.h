/*
 * Stops threads for a moment with ptrace, and lets go of them as soon as it can. Nothing else can
 * keep a new child from running before it has its probes. A signal's stop is never consumed, so if
 * hotwick dies the thread goes on as it would have, with its signal. One thread makes all calls.
 */
#pragma once

#include "capture/probe/gates.h"
#include "process/processes.h"

enum hold_until {
    HOLD_NOW,
    HOLD_LATER, /* after the thread's next exec; or else its next child, before that has run */
};

struct hold {
    struct task_id task;
    uint64_t stopped_ns;     /* 0 until it has stopped where it should */
    bool has_new_leader;     /* it stopped in an exec that replaced the process's first thread */
    enum bpf_gate exec_gate; /* unless 0, it stops just past this gate, before the exec */
    bool is_leaving;         /* it goes on once its process has no probes */
};

/* All zeros is empty. */
struct holds {
    VECTOR(struct hold) list;
    pid_t command;     /* a child of hotwick's, whose exit status is for someone else to collect */
    struct table born; /* the children that were held from birth, by pid */
};

/* Lets go of all. */
void holds_deinit(struct holds *holds);

MUST_USE struct error *holds_add(struct holds *holds, struct task_id task, enum hold_until until);
/* Sets a held thread's `exec_gate`. */
void holds_mark(struct holds *holds, pid_t tid, enum bpf_gate gate);
/* Sees which have stopped. SIGCHLD says when to look. */
void holds_update(struct holds *holds);
/* For one that has stopped. The list's last takes its place. */
void holds_release(struct holds *holds, size_t index);
/* For one that has stopped at an exec's gate: it stops again after the exec, unless that fails. */
void holds_resume(struct hold *hold);
