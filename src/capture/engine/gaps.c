#include "capture/engine/gaps.h"

#include "base/clock.h"
#include "base/file.h"

/* 0 for a counter that is no timer. */
static double timer_hz(const struct counter *counter)
{
    return counter->timer_period ? (double)NS_PER_SECOND / (double)counter->period : 0;
}

void gaps_count_time(struct gaps *gaps, const struct engine *engine, uint64_t length_ns)
{
    vector_for_each (counter, engine->options.counters)
        gaps->lost += (uint64_t)(timer_hz(counter) * (double)length_ns / NS_PER_SECOND);
}

/* The kernel lets an event have its share of the limit in each tick, rounded up. */
static double lost_per_throttle(const counter_list *counters, uint64_t limit_hz)
{
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    uint64_t tick_ns = tick.tv_nsec;
    uint64_t allowed = (limit_hz * tick_ns + NS_PER_SECOND - 1) / NS_PER_SECOND;

    double most = 0;
    vector_for_each (counter, counters) {
        double kept =
            counter->timer_period ? (double)counter->timer_period / (double)counter->period : 1;
        most =
            MAX(most, timer_hz(counter) * (double)tick_ns / NS_PER_SECOND - kept * (double)allowed);
    }
    return most;
}

void gaps_count_throttles(struct gaps *gaps, const struct engine *engine)
{
    if (engine->throttles <= gaps->throttles)
        return;

    long limit_hz = file_read_number("/proc/sys/kernel/perf_event_max_sample_rate", 0);
    double each = limit_hz > 0 ? lost_per_throttle(engine->options.counters, limit_hz) : 0;
    gaps->lost +=
        (uint64_t)(each * (double)engine->throttles) - (uint64_t)(each * (double)gaps->throttles);
    gaps->throttles = engine->throttles;
    warnings_add(engine->options.collector->warnings,
                 "the kernel throttled sampling, so some samples are missing; keep the rate below "
                 "kernel.perf_event_max_sample_rate, which is now %ld",
                 limit_hz);
}
