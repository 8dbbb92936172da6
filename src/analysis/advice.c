#include "analysis/advice.h"

#include "analysis/heap_figures.h"
#include "base/clock.h"
#include "profile/heap.h"

#define EMPTY(clause) ((struct empty_advice){clause, "No samples: " clause "."})
#define IDLE "the target was idle or ended too soon; "

enum {
    LOW_RATE_HZ = 100,
    MIN_PERIODS = 2,
};

static bool has_event(const struct profile *profile, const char *name)
{
    vector_for_each (series, &profile->series) {
        if (!strcmp(profile_text(profile, series->event), name))
            return true;
    }
    return false;
}

struct empty_advice advice_for_no_cpu_samples(const struct profile *profile)
{
    double hz = strtod(profile_property(profile, PROFILE_FREQUENCY), NULL);
    double periods = hz * (double)profile->totals.duration_ns / NS_PER_SECOND;
    if (hz > 0 && hz < LOW_RATE_HZ && periods < MIN_PERIODS)
        return EMPTY("the recording was too short for its rate; record for longer, or raise -F");
    if (has_event(profile, "wall"))
        return EMPTY(IDLE "'hotwick report -e wall' shows its waits");
    if (has_event(profile, "offcpu"))
        return EMPTY(IDLE "'hotwick report -e offcpu' shows its waits");
    return EMPTY(IDLE "record with -e wall to see where it waits");
}

const char *advice_for_lost_samples(const struct profile *profile)
{
    if (*profile_property(profile, PROFILE_SAMPLE_BYTES))
        return "raise --sample";
    if (heap_recording_count(profile))
        return "record with --sample, which takes fewer events";

    vector_for_each (series, &profile->series) {
        const char *event = profile_text(profile, series->event);
        if (strcmp(event, "cpu") != 0 && strcmp(event, "wall") != 0 && strcmp(event, "offcpu") != 0)
            return "raise -c";
    }
    return has_event(profile, "cpu") || has_event(profile, "wall") ? "lower -F"
                                                                   : "record fewer processes";
}
