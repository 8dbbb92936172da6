/*
 * Small processes that serve bpf/probe/mapping_watch.h: they take breakpoints out of memory where a
 * program would read or run them. They are apart from hotwick so that they go on while it is
 * stopped, and for a moment after it is killed. Any thread may call these.
 */
#pragma once

#include <pthread.h>

#include "capture/probe/repair.h"
#include "capture/probe/requests.h"

enum {
    /* A waiting thread keeps its CPU, so each has half of the CPUs, and one is always free to run.
     */
    GUARDIAN_PROCESSES = 2
};

/* Set the first four fields, and leave the rest zero. */
struct guardian {
    const struct bpf_programs *programs;
    const struct doorbell *doorbell;
    pthread_mutex_t lock;
    bool has_stand_in; /* a thread calls guardian_stand_in() at each ring of the doorbell */

    struct repair_table *_Atomic table; /* NULL until it has started */
    struct table files;                 /* the plans that are in the table */
    int_vector fds;                     /* the watch, and the pipe whose end tells of hotwick's */
    pid_t pids[GUARDIAN_PROCESSES];
};

/* After all probes are off. */
void guardian_deinit(struct guardian *guardian);

/* Before a file gets its probes in any process. `path` and `plan` must outlive the guardian. */
MUST_USE struct error *guardian_add_file(struct guardian *guardian, const struct object *object,
                                         const char *path, const struct probe_plan *plan);
/* With 1 before a process gets its first probes, and with -1 when it has none any more. */
void guardian_count_process(struct guardian *guardian, pid_t pid, int change);

/* Between these, a thread of the process that maps a probed file waits for the probes as well. */
atomic_int *guardian_begin_attach(struct guardian *guardian, pid_t pid);
void guardian_end_attach(atomic_int *slot);

/* Under Yama, only hotwick itself may write to an unprivileged command. This takes no lock. */
void guardian_stand_in(const struct guardian *guardian);
