/* Opening perf events. */
#pragma once

#include <linux/perf_event.h>
#include <sched.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vector.h"

typedef VECTOR(int) int_vector;

/* Says which list holds which descriptor, so that some can be closed before the others. */
struct perf_event_entry {
    int_vector *list;
    int fd;
};
typedef VECTOR(struct perf_event_entry) perf_event_log;

/* What an event watches. */
struct perf_scope {
    pid_t tid; /* with its later threads and children; 0 for hotwick; -1 for all on `cpu` */
    int cpu;
    const int *cgroup_fd; /* unless NULL, narrows -1 to the threads in and below that cgroup */
    bool threads_only;    /* child processes do not inherit the event */
    bool start_at_exec;   /* the event is enabled by the next exec */
    struct kernel_access *access; /* see access.h */
    perf_event_log *log;          /* unless NULL, gets an entry for each event */
    const cpu_set_t *only_cpus;   /* unless NULL, the others get no event */
};

static inline bool perf_scope_has_cpu(const struct perf_scope *scope, int cpu)
{
    return !scope->only_cpus || CPU_ISSET(cpu, scope->only_cpus);
}

/* An attribute with hotwick's clock, disabled, and with what `scope` implies. */
struct perf_event_attr perf_event_attribute(const struct perf_scope *scope, uint32_t type,
                                            uint64_t config);

/*
 * Asks the kernel itself, whatever `scope->access` is, and appends the descriptor to `fds`. `cpu`
 * may be -1 for a thread. Errors carry the errno.
 */
MUST_USE struct error *perf_event_open(struct perf_event_attr *attribute,
                                       const struct perf_scope *scope, int cpu, int_vector *fds);
/* Their inherited copies follow. */
void perf_events_enable(const int_vector *fds, bool enable);
void perf_events_close(int_vector *fds);
/* Closes the events, and takes them out of their lists and of the log. */
void perf_event_log_close(perf_event_log *log);
