/*
 * The guardian: small processes that remove breakpoints from memory which a program is about to
 * read or copy. bpf/probe/mapping_watch.h finds those moments, and holds the thread meanwhile. They
 * are separate processes so that they go on while hotwick is stopped, and for a moment after it is
 * killed. Any thread may call these.
 */
#pragma once

#include <pthread.h>

#include "capture/probe/repair.h"
#include "capture/probe/requests.h"

enum {
    /*
     * A held thread spins on its CPU. Each guardian is bound to half of the CPUs, so that one of
     * them can always run.
     */
    GUARDIAN_PROCESSES = 2
};

/* Set the first four fields, and leave the rest zero. */
struct guardian {
    const struct bpf_programs *programs;
    const struct doorbell *doorbell;
    pthread_mutex_t lock;
    /* Threads of hotwick serve too. Under Yama, only they may write to an unprivileged command. */
    bool has_stand_ins;

    struct repair_table *_Atomic table; /* NULL until it has started */
    struct table files;                 /* the plans that are in the table */
    int_vector fds;                     /* the tracepoints, and a pipe that closes with hotwick */
    pid_t pids[GUARDIAN_PROCESSES];
    struct stand_in *stand_ins[GUARDIAN_PROCESSES];
};

/* After all probes are off. */
void guardian_deinit(struct guardian *guardian);

/* Before a file gets its probes in any process. `path` and `plan` must outlive the guardian. */
MUST_USE struct error *guardian_add_file(struct guardian *guardian, const struct object *object,
                                         const char *path, const struct probe_plan *plan);
/* Pass 1 before a process gets its first probes, and -1 when it has none any more. */
void guardian_count_process(struct guardian *guardian, pid_t pid, int change);

/* Between these, a thread of the process that maps a probed file waits for the probes as well. */
atomic_int *guardian_begin_attach(struct guardian *guardian, pid_t pid);
void guardian_end_attach(atomic_int *slot);
