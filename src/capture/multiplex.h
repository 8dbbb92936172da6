/*
 * If more hardware events are wanted than a PMU has counters, the kernel gives them turns. A sample
 * then stands for more counts than its period.
 */
#pragma once

#include <stdint.h>

/* Of all the events of one series together. */
struct counter_times {
    double enabled_ns; /* the time that they were to cover, each moment once */
    double running_ns;
};

/* All zeros has counted all the time. */
struct multiplex {
    struct counter_times times;
    double scale; /* for the samples since the last but one update; 0 for none */
};

/* Smaller differences come from reading the two times apart. */
#define MULTIPLEX_LEAST_SCALE 1.02

static inline void multiplex_update(struct multiplex *multiplex, struct counter_times now)
{
    double enabled_ns = now.enabled_ns - multiplex->times.enabled_ns;
    double running_ns = now.running_ns - multiplex->times.running_ns;
    /* Time without a turn has no samples, so it goes to those of the next. */
    if (!running_ns)
        return;
    multiplex->times = now;
    if (running_ns > 0)
        multiplex->scale =
            enabled_ns > MULTIPLEX_LEAST_SCALE * running_ns ? enabled_ns / running_ns : 0;
}

static inline uint64_t multiplex_scale(const struct multiplex *multiplex, uint64_t count)
{
    return multiplex->scale ? (uint64_t)((double)count * multiplex->scale + 0.5) : count;
}
