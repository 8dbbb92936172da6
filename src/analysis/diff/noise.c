/*
 * A likelihood-ratio test (G-test). Unlike a z-test it holds for a handful of samples, and for
 * sides of very different sizes.
 */
#include "analysis/diff/noise.h"

#include <math.h>

#include "analysis/waiters.h"
#include "profile/heap.h"

/*
 * 4.5 standard deviations, squared. Luck passes it once in 150,000 comparisons, so a report on
 * thousands of functions rarely holds a false alarm.
 */
#define MIN_EVIDENCE 20.25
/* Stands in for INFINITY where only one side was counted in full. */
#define MAX_SAMPLES 1e12
/* Waits are timed, not sampled. A long one counts as the samples that a clock would have taken. */
#define WAIT_PERIOD_NS 1e6

/* How many samples were taken for the entry; INFINITY if all events were, or nothing tells. */
static double draws_of(const struct selection *selection, const struct profile_sample *sample,
                       double sample_bytes)
{
    if (selection->is_heap)
        return sample_bytes > 0 ? fmax(1, (double)sample->value / sample_bytes) : INFINITY;

    const struct profile_series *series = &selection->profile->series.items[sample->series];
    if (!series->count_metric || selection->profile->decimals)
        return INFINITY;
    uint32_t metric = series->value_metric;
    if (sample->value == sample->count &&
        !strcmp(profile_text(selection->profile, metric), "events"))
        return INFINITY;
    if (selection->fields[sample->series] == SELECTION_VALUE && waiters_apply(selection))
        return fmax((double)sample->count, (double)sample->value / WAIT_PERIOD_NS);
    return fmax(1, (double)sample->count);
}

struct diff_side diff_side_of(const struct selection *selection)
{
    double sample_bytes = strtod(profile_property(selection->profile, PROFILE_SAMPLE_BYTES), NULL);
    double squares = 0;
    vector_for_each (sample, &selection->profile->samples) {
        double weight = (double)selection_weight(selection, sample);
        if (weight > 0)
            squares += weight * weight / draws_of(selection, sample, sample_bytes);
    }

    double total = (double)selection->total;
    return (struct diff_side){total, squares > 0 ? total * total / squares : INFINITY};
}

static double deviance(double seen, double expected)
{
    return 2 * ((seen > 0 ? seen * log(seen / expected) : 0) - seen + expected);
}

/* Against both counts having come at one rate, each in proportion to its exposure. */
static double evidence(double count0, double exposure0, double count1, double exposure1)
{
    double rate = (count0 + count1) / (exposure0 + exposure1);
    return deviance(count0, rate * exposure0) + deviance(count1, rate * exposure1);
}

bool diff_is_noise(const struct diff_side sides[2], double before, double after, bool absolute)
{
    if (!sides[0].total || !sides[1].total)
        return false;
    if (isinf(sides[0].effective_samples) && isinf(sides[1].effective_samples))
        return false;

    double n0 = fmin(sides[0].effective_samples, MAX_SAMPLES);
    double n1 = fmin(sides[1].effective_samples, MAX_SAMPLES);
    double k0 = before / sides[0].total * n0;
    double k1 = after / sides[1].total * n1;
    if (absolute)
        return evidence(k0, n0 / sides[0].total, k1, n1 / sides[1].total) < MIN_EVIDENCE;
    return evidence(k0, n0, k1, n1) + evidence(n0 - k0, n0, n1 - k1, n1) < MIN_EVIDENCE;
}
