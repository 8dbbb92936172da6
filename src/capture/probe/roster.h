/* Which of the target's processes have their probes, and which still lack some. */
#pragma once

#include "capture/probe/attachment.h"

struct roster {
    const struct bpf_programs *programs;
    struct processes *processes;
    struct probed_files *files;
    struct table *born; /* the pids that are held and have run no code yet */

    struct process_listener listener;
    struct uprobe_closer *closer;
    struct table attachments; /* by pid */
    struct table unsettled;   /* the pids that may lack probes */
    struct table pauses;      /* pid → the time before which it gets no probes */
    struct table leavers;     /* pid → the thread for whose exec its probes were taken off */
    VECTOR(struct attachment *) retired;
    uint64_t missed; /* how often code ran before it had its probes */
    bool has_spared; /* a process that a probe would crash */
};

/* The caller has set the first four members, and zeroed the rest. It must not move afterwards. */
void roster_init(struct roster *roster);
/* After the files' pool has finished. Returns when all probes are off. */
void roster_deinit(struct roster *roster);

/* Does what can be done now, and returns whether the process has all the probes that are due. */
bool roster_settle(struct roster *roster, pid_t pid);
/* For a held process whose probes were tied to a thread that its exec has ended. */
void roster_start_over(struct roster *roster, pid_t pid);
/* Returns whether the process's probes are off for this thread's exec. They return if it fails. */
bool roster_withdraw(struct roster *roster, struct task_id task);
/* Closes the probes that the calls above, and the ends of processes, have left over. */
void roster_tidy(struct roster *roster);

/* Whether a worker is attaching the process's probes, or taking them off. */
bool roster_is_working_on(const struct roster *roster, pid_t pid);
