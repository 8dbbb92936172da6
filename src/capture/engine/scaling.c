/* Reads how much of the time the hardware counters have had; see multiplex.h. */
#include <unistd.h>

#include "base/clock.h"
#include "capture/engine/engine.h"

#define READ_INTERVAL_NS (4 * NS_PER_MS)

enum {
    REST_FOR_EACH_READING = 50
};

/* What read() gives, with engine_attribute()'s format. */
struct reading {
    uint64_t count;
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t lost; /* with the perf engine */
};

static struct counter_times read_times(const struct engine *engine, uint32_t series)
{
    struct counter_times times = {0};
    vector_for_each (fd, engine->events) {
        const struct counter *counter = engine_counter_of_event(engine, *fd);
        struct reading reading = {0};
        if (!counter || counter->series != series || read(*fd, &reading, sizeof(reading)) <= 0)
            continue;
        times.enabled_ns += (double)reading.enabled_ns / MAX(engine->series[series].copies, 1);
        times.running_ns += (double)reading.running_ns;
    }
    return times;
}

void engine_update_scales(struct engine *engine, bool is_end)
{
    uint64_t start_ns = clock_now_ns();
    if (start_ns < engine->next_scaling_ns && !is_end)
        return;

    const struct counter *last = NULL;
    vector_for_each (counter, engine->options.counters) {
        /* Time on cores without the counter would look like time without a turn. */
        if (counter->type == PERF_TYPE_SOFTWARE || counter->misses_cores ||
            (last && last->series == counter->series))
            continue;
        last = counter;
        struct counter_times times = read_times(engine, counter->series);
        engine->series[counter->series].times = times;
        if (!is_end || times.enabled_ns <= MULTIPLEX_LEAST_SCALE * times.running_ns)
            continue;

        const struct profile *profile = engine->options.collector->profile;
        warnings_add(engine->options.collector->warnings,
                     "%s had a hardware counter for only %.0f%% of the time, so its counts are "
                     "scaled up; record fewer events at once",
                     profile_text(profile, profile->series.items[counter->series].event),
                     100 * times.running_ns / times.enabled_ns);
    }
    engine->next_scaling_ns =
        start_ns + MAX(READ_INTERVAL_NS, REST_FOR_EACH_READING * (clock_now_ns() - start_ns));
}
