/*
 * The pressure (PSI) stall that made `hotwick watch` record a profile, as kept in its properties.
 */
#pragma once

#include "profile/profile.h"

enum {
    PRESSURE_WINDOW_US = 1000000
};

/* Keys of properties. */
#define PROFILE_PRESSURE_OF "pressure_of"              /* the machine, or a cgroup */
#define PROFILE_BEFORE_FREQUENCY "before_frequency_hz" /* of the samples before the trigger */

struct pressure_trigger {
    const char *resource; /* "" if the profile has no trigger */
    double percent;
    double threshold;
    uint64_t time_ns; /* since the recording began */
};

/* "cpu", "memory" or "io", as the kernel's files have it. */
const char *pressure_name(enum pressure_resource resource);
double pressure_percent(uint32_t stalled_us);

void pressure_set_trigger(struct profile *profile, const struct pressure_trigger *trigger);
/* Of merged recordings, the numbers are the first one's. */
struct pressure_trigger pressure_trigger_of(const struct profile *profile);
/* Whether `key` names one of the trigger's properties, or one of the two above. */
bool pressure_owns_property(const char *key);
