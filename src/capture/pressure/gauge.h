/* Reads the kernel's pressure stall counters (PSI), of the machine or of one cgroup. */
#pragma once

#include "base/error.h"
#include "profile/pressure.h"

/* For how long some task has been stalled on each resource, ever, at one moment. */
struct pressure_reading {
    uint64_t time_ns; /* by the monotonic clock */
    uint64_t total_us[PRESSURE_RESOURCE_COUNT];
};

/* All zeros is closed. */
struct pressure_gauge {
    int fds[PRESSURE_RESOURCE_COUNT];
    int open_count;
};

/* `cgroup` is as for cgroup_open(), or NULL for the machine. Deinit after a failure too. */
MUST_USE struct error *pressure_gauge_init(struct pressure_gauge *gauge, const char *cgroup);
void pressure_gauge_deinit(struct pressure_gauge *gauge);

/* The error's code is ENODEV if the cgroup has been removed. */
MUST_USE struct error *pressure_gauge_read(const struct pressure_gauge *gauge,
                                           struct pressure_reading *reading);
