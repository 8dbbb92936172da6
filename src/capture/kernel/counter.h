/* The perf events whose overflows an engine samples: timers, counters and context switches. */
#pragma once

#include <sched.h>

#include "base/table.h"
#include "capture/kernel/perf_event.h"

/*
 * The series of a raw sample at a context switch. Its time goes to each `offcpu` or `wall` event.
 */
enum {
    SERIES_OF_SWITCHES = UINT8_MAX
};

struct counter {
    uint32_t type;
    uint64_t config;
    uint64_t period; /* or 0, for the kernel to adjust it to `frequency_hz` */
    uint32_t frequency_hz;
    uint32_t series;
    uint64_t timer_period; /* what the kernel gets instead of `period`, unless 0; see timer.h */
    bool misses_cores;     /* on a hybrid CPU, some kind of core cannot count this event */
    cpu_set_t cpus;        /* those that can count it; an empty set means all */
};

typedef VECTOR(struct counter) counter_list;
