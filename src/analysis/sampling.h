/* How much one sample stands for, so that profiles of different rates can be compared. */
#pragma once

#include "analysis/selection.h"

struct sampling {
    /* A metric that is independent of the rate: "nanoseconds" in place of "samples". */
    const char *amount;
    double period; /* the mean of that metric per sample; 0 unless samples are counted */
};

struct sampling sampling_of(const struct selection *selection);
/* False unless both count samples. */
bool sampling_rates_differ(struct sampling first, struct sampling second);
