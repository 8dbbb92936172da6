#include "capture/pressure/window.h"

#include "base/clock.h"

void pressure_window_deinit(struct pressure_window *window)
{
    vector_deinit(&window->readings);
}

void pressure_window_add(struct pressure_window *window, const struct pressure_reading *reading)
{
    vector_push(&window->readings, *reading);
    struct pressure_reading *items = window->readings.items;
    while (window->readings.count > 1 && items[1].time_ns + NS_PER_SECOND <= reading->time_ns)
        memmove(items, items + 1, --window->readings.count * sizeof(*items));
}

/* A stall counts as spread evenly between two readings. */
static double stalled_since(const struct pressure_window *window, int resource, uint64_t start_ns)
{
    double stalled_us = 0;
    for (size_t i = 1; i < window->readings.count; i++) {
        const struct pressure_reading *from = &window->readings.items[i - 1];
        const struct pressure_reading *to = &window->readings.items[i];
        uint64_t counted_from_ns = MAX(from->time_ns, start_ns);
        if (to->time_ns <= counted_from_ns || to->total_us[resource] <= from->total_us[resource])
            continue;
        stalled_us += (double)(to->total_us[resource] - from->total_us[resource]) *
                      (double)(to->time_ns - counted_from_ns) /
                      (double)(to->time_ns - from->time_ns);
    }
    return stalled_us;
}

struct profile_pressure_point pressure_window_point(const struct pressure_window *window,
                                                    uint64_t since_ns)
{
    uint64_t end_ns = window->readings.items[window->readings.count - 1].time_ns;
    uint64_t start_ns = MAX(since_ns, MAX(end_ns, NS_PER_SECOND) - NS_PER_SECOND);

    struct profile_pressure_point point = {.time_ns = end_ns};
    for (int resource = 0; resource < PRESSURE_RESOURCE_COUNT; resource++) {
        double stalled_us = stalled_since(window, resource, start_ns);
        point.stalled_us[resource] = (uint32_t)MIN(stalled_us, PRESSURE_WINDOW_US);
    }
    return point;
}
