#include "profile/pressure.h"

#include <inttypes.h>

#include "base/text.h"

#define TRIGGER "trigger"
#define TRIGGER_PERCENT TRIGGER "_percent"
#define TRIGGER_THRESHOLD TRIGGER "_threshold"
#define TRIGGER_TIME TRIGGER "_time_ns"

const char *pressure_name(enum pressure_resource resource)
{
    static const char *const names[] = {
        [PRESSURE_CPU] = "cpu", [PRESSURE_MEMORY] = "memory", [PRESSURE_IO] = "io"};
    return names[resource];
}

double pressure_percent(uint32_t stalled_us)
{
    return 100.0 * stalled_us / PRESSURE_WINDOW_US;
}

void pressure_set_trigger(struct profile *profile, const struct pressure_trigger *trigger)
{
    AUTO_FREE char *percent = xformat("%.4f", trigger->percent);
    AUTO_FREE char *threshold = xformat("%.4f", trigger->threshold);
    AUTO_FREE char *time = xformat("%" PRIu64, trigger->time_ns);
    profile_set_property(profile, TRIGGER, trigger->resource);
    profile_set_property(profile, TRIGGER_PERCENT, percent);
    profile_set_property(profile, TRIGGER_THRESHOLD, threshold);
    profile_set_property(profile, TRIGGER_TIME, time);
}

static double percent_property(const struct profile *profile, const char *key)
{
    double percent = strtod(profile_property(profile, key), NULL);
    return percent >= 0 && percent <= 100 ? percent : 0;
}

struct pressure_trigger pressure_trigger_of(const struct profile *profile)
{
    uint64_t time_ns = strtoull(profile_property(profile, TRIGGER_TIME), NULL, 10);
    return (struct pressure_trigger){
        .resource = profile_property(profile, TRIGGER),
        .percent = percent_property(profile, TRIGGER_PERCENT),
        .threshold = percent_property(profile, TRIGGER_THRESHOLD),
        .time_ns = MIN(time_ns, INT64_MAX),
    };
}

bool pressure_owns_property(const char *key)
{
    return text_has_prefix(key, TRIGGER) || !strcmp(key, PROFILE_PRESSURE_OF) ||
           !strcmp(key, PROFILE_BEFORE_FREQUENCY);
}
