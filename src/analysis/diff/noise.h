/* Whether a difference between two profiles may be the luck of sampling. */
#pragma once

#include "analysis/selection.h"

/* One of the two profiles. */
struct diff_side {
    double total;
    /*
     * How many samples of equal weight would be as precise: total² over the sum of each sample's
     * squared weight. INFINITY where every event was counted, so that nothing is noise.
     */
    double effective_samples;
};

struct diff_side diff_side_of(const struct selection *selection);

/* `before` and `after` are parts of the sides' totals. web/viewer does the same for its pages. */
bool diff_is_noise(const struct diff_side sides[2], double before, double after, bool absolute);
