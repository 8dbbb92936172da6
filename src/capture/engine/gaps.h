/*
 * Estimates the samples that were never taken, because a CPU had no events or the kernel throttled
 * them. The kernel does not count those. Only a timer's rate is known, so other counters get a
 * warning and no estimate.
 */
#pragma once

#include "capture/engine/engine.h"

/* All zeros is none. */
struct gaps {
    uint64_t throttles; /* how many of the engine's throttles are in `lost` */
    uint64_t lost;      /* the estimate */
};

/* For a time in which one CPU had no events. */
void gaps_count_time(struct gaps *gaps, const struct engine *engine, uint64_t length_ns);
/* For the engine's new throttles. Each lasts until the kernel's next tick. */
void gaps_count_throttles(struct gaps *gaps, const struct engine *engine);
