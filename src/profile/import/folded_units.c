#include "profile/import/folded_units.h"

#include <float.h>
#include <math.h>

enum {
    DECIMALS_PER_UNIT = 3,
    UNIT_RATIO = 1000,
};

static const char *const units[] = {FOLDED_METRIC, "thousandths", "millionths", "billionths"};

static bool are_whole(const long double *counts, size_t count, long double scale)
{
    for (size_t i = 0; i < count; i++) {
        long double scaled = counts[i] * scale;
        if (fabsl(scaled - rintl(scaled)) > scaled * DBL_EPSILON)
            return false;
    }
    return true;
}

/* Merged texts have a series each. */
static void copy_first_series(struct profile *profile)
{
    vector_for_each (series, &profile->series)
        *series = profile->series.items[0];
}

static void set_unit(struct profile *profile, size_t unit)
{
    struct profile_series *series = profile->series.items;
    series->count_metric = series->default_metric = profile_string(profile, units[unit]);
    profile->decimals = unit * DECIMALS_PER_UNIT;
    copy_first_series(profile);
}

struct error *folded_units_choose(struct profile *profile, const long double *counts)
{
    size_t count = profile->samples.count;
    long double total = 0;
    for (size_t i = 0; i < count; i++)
        total += counts[i];
    if (total > UINT64_MAX)
        return error_new("its counts add up to more than 64 bits can hold");

    size_t unit = 0;
    long double scale = 1;
    bool is_exact;
    while (!(is_exact = are_whole(counts, count, scale)) && unit + 1 < ARRAY_SIZE(units) &&
           total * scale * UNIT_RATIO < INT64_MAX) {
        unit++;
        scale *= UNIT_RATIO;
    }
    for (size_t i = 0; i < count; i++)
        profile->samples.items[i].count = (uint64_t)rintl(counts[i] * scale);
    vector_push(&profile->series,
                (struct profile_series){.event = profile_string(profile, FOLDED_EVENT)});
    set_unit(profile, unit);

    if (!is_exact) {
        AUTO_FREE char *remark = xformat("its counts are rounded to whole %s", units[unit]);
        vector_push(&profile->warnings, profile_string(profile, remark));
    }
    return NULL;
}

void folded_units_name(struct profile *profile, const char *event, const char *metric)
{
    struct profile_series *series = profile->series.items;
    if (event)
        series->event = profile_string(profile, event);
    if (!metric || profile->decimals) {
        copy_first_series(profile);
        return;
    }

    /* Time and bytes are a sample's value, and how many samples made them up is unknown. */
    bool is_value = !strcmp(metric, "nanoseconds") || strstr(metric, "_bytes");
    series->default_metric = profile_string(profile, metric);
    series->count_metric = is_value ? 0 : series->default_metric;
    series->value_metric = is_value ? series->default_metric : 0;
    copy_first_series(profile);
    vector_for_each (sample, &profile->samples) {
        uint64_t amount = sample->value ?: sample->count;
        sample->count = is_value ? amount > 0 : amount;
        sample->value = is_value ? amount : 0;
    }
}

void folded_units_refine(struct profile *profile, unsigned decimals)
{
    while (profile->decimals < decimals) {
        vector_for_each (sample, &profile->samples) {
            if (sample->count > UINT64_MAX / UNIT_RATIO || sample->value)
                return;
        }
        vector_for_each (sample, &profile->samples)
            sample->count *= UNIT_RATIO;
        set_unit(profile, profile->decimals / DECIMALS_PER_UNIT + 1);
    }
}
