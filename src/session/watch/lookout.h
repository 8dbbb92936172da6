/*
 * Polls the kernel's pressure stall information, checks the thresholds, and keeps recent readings.
 */
#pragma once

#include "capture/pressure/window.h"
#include "session/watch/settings.h"

/* All zeros is closed. All times are by the monotonic clock. */
struct lookout {
    const struct watch_settings *settings;
    struct pressure_gauge gauge;
    struct pressure_window window;
    VECTOR(struct profile_pressure_point) points; /* at least those of --before, and the last */
    uint64_t next_ns;                             /* when the next reading is due */
};

/* Deinit after a failure too. */
MUST_USE struct error *lookout_init(struct lookout *lookout, const struct watch_settings *settings);
void lookout_deinit(struct lookout *lookout);

/* Reads the pressure, and appends it to `points`. */
MUST_USE struct error *lookout_look(struct lookout *lookout);
/* Whether the stalls since `since_ns` had reached a threshold at the last look. */
bool lookout_has_tripped(const struct lookout *lookout, uint64_t since_ns,
                         enum pressure_resource *resource, double *percent);

static inline struct profile_pressure_point lookout_last(const struct lookout *lookout)
{
    return lookout->points.items[lookout->points.count - 1];
}
