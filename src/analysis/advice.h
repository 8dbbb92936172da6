/* Advice on what to change in the next recording, based on this one's events and options. */
#pragma once

#include "profile/profile.h"

struct empty_advice {
    const char *clause;   /* for a message */
    const char *sentence; /* for a report */
};

struct empty_advice advice_for_no_cpu_samples(const struct profile *profile);

/* A clause that starts in lower case. */
const char *advice_for_lost_samples(const struct profile *profile);
