#include "session/watch/lookout.h"

#include "base/clock.h"

/*
 * A PSI trigger could wake the watch instead. But without CAP_SYS_RESOURCE its window is 2 s, which
 * is too late, and it would tell nothing of the seconds before.
 */
#define INTERVAL_NS (200 * NS_PER_MS)

struct error *lookout_init(struct lookout *lookout, const struct watch_settings *settings)
{
    *lookout = (struct lookout){.settings = settings};
    return pressure_gauge_init(&lookout->gauge, settings->session->target.cgroup);
}

void lookout_deinit(struct lookout *lookout)
{
    pressure_gauge_deinit(&lookout->gauge);
    pressure_window_deinit(&lookout->window);
    vector_deinit(&lookout->points);
}

/* Half of them go at once, so that each point is moved only a few times. */
static void forget_old_points(struct lookout *lookout, uint64_t now_ns)
{
    struct profile_pressure_point *points = lookout->points.items;
    size_t half = lookout->points.count / 2;
    if (!half || points[half].time_ns + lookout->settings->before_ns >= now_ns)
        return;
    lookout->points.count -= half;
    memmove(points, points + half, lookout->points.count * sizeof(*points));
}

struct error *lookout_look(struct lookout *lookout)
{
    struct pressure_reading reading;
    TRY(pressure_gauge_read(&lookout->gauge, &reading));
    pressure_window_add(&lookout->window, &reading);
    forget_old_points(lookout, reading.time_ns);
    vector_push(&lookout->points, pressure_window_point(&lookout->window, 0));
    lookout->next_ns = reading.time_ns + INTERVAL_NS;
    return NULL;
}

bool lookout_has_tripped(const struct lookout *lookout, uint64_t since_ns,
                         enum pressure_resource *resource, double *percent)
{
    /* Lack of memory causes IO, and a burst for either holds all that one for CPU would. */
    static const enum pressure_resource order[] = {PRESSURE_MEMORY, PRESSURE_IO, PRESSURE_CPU};
    struct profile_pressure_point point = pressure_window_point(&lookout->window, since_ns);
    for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
        double threshold = lookout->settings->thresholds[order[i]];
        *resource = order[i];
        *percent = pressure_percent(point.stalled_us[order[i]]);
        if (threshold != WATCH_NO_THRESHOLD && *percent > 0 && *percent >= threshold)
            return true;
    }
    return false;
}
