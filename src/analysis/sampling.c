#include "analysis/sampling.h"

#include <math.h>

#define RATE_TOLERANCE 0.005

struct sampling sampling_of(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    struct sampling sampling = {selection->metric, 0};
    for (size_t i = 0; !selection->is_heap && i < profile->series.count; i++) {
        if (selection->fields[i] == SELECTION_COUNT && profile->series.items[i].value_metric)
            sampling.amount = profile_text(profile, profile->series.items[i].value_metric);
    }
    if (sampling.amount == selection->metric)
        return sampling;

    double count = 0;
    double value = 0;
    vector_for_each (sample, &profile->samples) {
        if (selection->fields[sample->series] == SELECTION_COUNT) {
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
