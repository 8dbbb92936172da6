/*
 * If more hardware events are wanted than a PMU has counters, the kernel gives them turns. A sample
 * then stands for more counts than its period.
 */
#pragma once

#include <stdint.h>

/* Of all the events of one series together. */
struct counter_times {
    double enabled_ns; /* how long they were enabled, with overlaps counted once */
    double running_ns; /* how long they had a hardware counter */
};

/* A smaller ratio is noise: the two times are not read at the same instant. */
#define MULTIPLEX_LEAST_SCALE 1.02

/*
 * Scales a count by enabled over running time. Pass the times of the whole recording so far, since
 * a short interval's ratio says little about the next one's.
 */
static inline uint64_t multiplex_scale(struct counter_times times, uint64_t count)
{
    if (times.running_ns <= 0 || times.enabled_ns <= MULTIPLEX_LEAST_SCALE * times.running_ns)
        return count;
    return (uint64_t)((double)count * times.enabled_ns / times.running_ns + 0.5);
}
