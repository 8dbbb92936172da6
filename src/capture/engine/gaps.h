/*
 * Estimates the samples that were never taken, which the kernel does not count. Only a timer's rate
 * is known, so other counters get the warning alone.
 */
#pragma once

#include "capture/engine/engine.h"

/* All zeros is none. */
struct gaps {
    uint64_t throttles; /* those of the engine's that are counted */
    uint64_t lost;
};

/* For a time in which one CPU had no events. */
void gaps_count_time(struct gaps *gaps, const struct engine *engine, uint64_t length_ns);
/* For the engine's new throttles. Each lasts until the kernel's next tick. */
void gaps_count_throttles(struct gaps *gaps, const struct engine *engine);
