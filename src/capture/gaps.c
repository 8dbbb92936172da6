#include "capture/gaps.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

/* Tails get a warning from this many threads on, if they come to one such part of the samples. */
enum {
    MIN_TAILS = 50,
    TAIL_PARTS = 4,
};

/* 0 for a counter that is no timer. */
static double timer_hz(const struct counter *counter)
{
    bool is_clock =
        counter->config == PERF_COUNT_SW_CPU_CLOCK || counter->config == PERF_COUNT_SW_TASK_CLOCK;
    if (counter->type != PERF_TYPE_SOFTWARE || !is_clock)
        return 0;
    return counter->period ? (double)NS_PER_SECOND / (double)counter->period
                           : counter->frequency_hz;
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
    vector_for_each (counter, counters)
        most = MAX(most, timer_hz(counter) * (double)tick_ns / NS_PER_SECOND - (double)allowed);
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

/* With a wide target, timers belong to CPUs and run on from one thread to the next. */
static const struct counter *thread_timer(const struct engine *engine)
{
    vector_for_each (counter, engine->options.counters) {
        if (timer_hz(counter) > 0 && !target_is_wide(engine->options.target))
            return counter;
    }
    return NULL;
}

void gaps_watch_tails(const struct engine *engine)
{
    const struct counter *timer = thread_timer(engine);
    engine->options.collector->processes.tails.period_ns =
        timer ? (uint64_t)(NS_PER_SECOND / timer_hz(timer)) : 0;
}

void gaps_warn_of_tails(const struct engine *engine)
{
    const struct counter *timer = thread_timer(engine);
    const struct collector *collector = engine->options.collector;
    const struct thread_tails *tails = &collector->processes.tails;
    if (!timer || tails->count < MIN_TAILS)
        return;

    uint64_t sampled_ns = collector->samples_by_series[(uint8_t)timer->series] * tails->period_ns;
    if (tails->most_ns < sampled_ns / TAIL_PARTS)
        return;
    warnings_add(
        collector->warnings,
        "short threads and processes are under-counted: %s ended with up to %s of CPU time "
        "each since their last sample, at most %s beside the %s sampled; raise -F, or use "
        "--cgroup or -a",
        text_count(tails->count).text, text_duration(tails->period_ns).text,
        text_duration(tails->most_ns).text, text_duration(sampled_ns).text);
}
