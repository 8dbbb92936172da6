/* What a selection's samples stand for, so that profiles of different rates can be set side by
 * side. */
#pragma once

#include "analysis/selection.h"

struct sampling {
    const char
        *amount;   /* the selection's metric, or for samples the one that is free of the rate */
    double period; /* that amount for each sample; 0 unless the selection counts some samples */
};

struct sampling sampling_of(const struct selection *selection);
/* False unless both count samples. */
bool sampling_rates_differ(struct sampling first, struct sampling second);
