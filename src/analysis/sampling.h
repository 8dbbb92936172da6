/* What a view's samples stand for, so that profiles of different rates can be set side by side. */
#pragma once

#include "analysis/selection.h"

struct sampling {
    const char *amount; /* the view's metric, or for samples the one that is free of the rate */
    double period;      /* that amount for each sample; 0 unless the view counts some samples */
};

struct sampling sampling_of(const struct view *view);
/* False unless both count samples. */
bool sampling_rates_differ(struct sampling first, struct sampling second);
