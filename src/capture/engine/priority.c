#include "capture/engine/priority.h"

#include <sched.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    RESET_ON_FORK = 1,
    /* Since Linux 6.12 anyone may ask for short slices, and then runs sooner after a wakeup. */
    SLICE_NS = 300000
};

/* The kernel's struct sched_attr, whose header clashes with that of older C libraries. */
struct scheduling {
    uint32_t size;
    uint32_t policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime_ns;
    uint64_t deadline_ns;
    uint64_t period_ns;
};

static bool schedule(int nice, uint64_t slice_ns)
{
    struct scheduling wanted = {.size = sizeof(wanted),
                                .policy = SCHED_OTHER,
                                .flags = RESET_ON_FORK,
                                .nice = nice,
                                .runtime_ns = slice_ns};
    return !syscall(SYS_sched_setattr, 0, &wanted, 0);
}

bool priority_raise(void)
{
    if ((sched_getscheduler(0) & ~SCHED_RESET_ON_FORK) != SCHED_OTHER ||
        getpriority(PRIO_PROCESS, 0))
        return false;
    return schedule(PRIO_MIN, SLICE_NS) || schedule(0, SLICE_NS);
}

void priority_restore(void)
{
    schedule(0, 0);
}

uint32_t priority_raise_to_real_time(void)
{
    struct sched_param highest = {.sched_priority = sched_get_priority_max(SCHED_FIFO)};
    return sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &highest)
               ? 0
               : highest.sched_priority;
}

void priority_raise_despite_nice(void)
{
    if (sched_getscheduler(0) == SCHED_OTHER && !setpriority(PRIO_PROCESS, gettid(), PRIO_MIN))
        sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &(struct sched_param){0});
}
