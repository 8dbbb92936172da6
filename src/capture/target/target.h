/* What is to be profiled, and when it has ended. */
#pragma once

#include "capture/kernel/perf_event.h"
#include "process/procfs.h"

enum target_kind {
    TARGET_COMMAND, /* one id: a process that waits to exec */
    TARGET_PROCESSES,
    TARGET_THREADS,
    TARGET_CGROUP,
    TARGET_MACHINE,
};

struct target {
    enum target_kind kind;
    pid_vector ids;
    const char *command; /* TARGET_COMMAND: the name that it gives to execvp() */
    bool threads_only;   /* child processes are not followed */
    const char *cgroup;
    int cgroup_fd;
    struct library *library;      /* that a command is started with, or NULL; not owned */
    struct kernel_access *access; /* see kernel/access.h; not owned */
};

/* Whether it is sampled CPU by CPU, and not thread by thread. */
static inline bool target_is_wide(const struct target *target)
{
    return target->kind == TARGET_MACHINE || target->kind == TARGET_CGROUP;
}

/* Opens a cgroup, and says why the target cannot be profiled if that can be told beforehand. */
MUST_USE struct error *target_prepare(struct target *target);
void target_deinit(struct target *target);
/* Adds which process or thread `error` is about, and who owns it if that is the trouble. */
MUST_USE struct error *target_explain(const struct target *target, pid_t id, struct error *error);
/* "pid" or "tid". */
const char *target_id_name(const struct target *target);
bool target_id_runs(enum target_kind kind, pid_t id);

struct target_watch {
    const struct target *target;
    int_vector fds; /* for each id: a pidfd, -1 where there is none, or ENDED */
};

/* The end of a process wakes `epoll_fd`. A thread's end is seen only by asking. */
void target_watch_init(struct target_watch *watch, const struct target *target, int epoll_fd);
void target_watch_deinit(struct target_watch *watch);
bool target_watch_ended(struct target_watch *watch);
/* Appends the target's ids that have not ended. */
void target_watch_list_running(struct target_watch *watch, pid_vector *ids);
