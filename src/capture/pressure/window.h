/* Turns readings of the stall counters into the stalled part of a rolling second. */
#pragma once

#include "capture/pressure/gauge.h"

/* All zeros is empty. */
struct pressure_window {
    VECTOR(struct pressure_reading) readings; /* those of the last second, and the one before */
};

void pressure_window_deinit(struct pressure_window *window);
/* Readings come in the order of their times. */
void pressure_window_add(struct pressure_window *window, const struct pressure_reading *reading);
/*
 * The stalls of the second up to the last reading, without those before `since_ns` or before the
 * first reading. The point has the last reading's time. There must be a reading.
 */
struct profile_pressure_point pressure_window_point(const struct pressure_window *window,
                                                    uint64_t since_ns);
