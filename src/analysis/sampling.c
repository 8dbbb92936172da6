#include "analysis/sampling.h"

#include <math.h>

#define RATE_TOLERANCE 0.005

struct sampling sampling_of(const struct view *view)
{
    const struct profile *profile = view->profile;
    struct sampling sampling = {view->metric, 0};
    for (size_t i = 0; !view->is_heap && i < profile->series.count; i++) {
        if (view->fields[i] == VIEW_COUNT && profile->series.items[i].value_metric)
            sampling.amount = profile_text(profile, profile->series.items[i].value_metric);
    }
    if (sampling.amount == view->metric)
        return sampling;

    double count = 0;
    double value = 0;
    vector_for_each (sample, &profile->samples) {
        if (view->fields[sample->series] == VIEW_COUNT) {
            count += (double)sample->count;
            value += (double)sample->value;
        }
    }
    sampling.period = value / fmax(count, 1);
    return sampling;
}

bool sampling_rates_differ(struct sampling first, struct sampling second)
{
    return first.period > 0 && second.period > 0 &&
           fabs(second.period - first.period) > RATE_TOLERANCE * first.period;
}
