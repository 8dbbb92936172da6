#include "capture/cpu_timers.h"

#include <sys/ioctl.h>

#include "base/text.h"

/* These count threads that have ended, and compare the most that they hid with what was sampled. */
enum {
    TAILS_TO_SWITCH = 2,
    PARTS_TO_SWITCH = 50,
    TAILS_TO_WARN = 10,
    PARTS_TO_WARN = 10,
};

static struct error *attach_cpu(void *engine, struct perf_scope *scope)
{
    return engine_attach_timers(engine, scope);
}

void cpu_timers_open(struct cpu_timers *timers)
{
    struct engine *engine = timers->engine;
    const struct target *target = engine->options.target;
    timers->was_tried = true;
    if (target->broker || target->kind == TARGET_THREADS || !engine_timer(engine))
        return;

    struct cpu_attacher attacher = {engine, attach_cpu, {.tid = -1}};
    AUTO_ERROR struct error *refused =
        perf_event_try(&attacher.scope, false) ?: attached_cpus_init(&timers->cpus, &attacher);
    engine->has_cpu_timers = !refused;
    if (!refused) {
        engine->options.collector->processes.tails.period_ns = 0;
        return;
    }
    vector_for_each (cpu, &timers->cpus.list)
        perf_event_log_close(&cpu->events);
    attached_cpus_deinit(&timers->cpus);
    timers->cpus = (struct attached_cpus){0};
}

static uint64_t sampled_ns(const struct engine *engine)
{
    const struct counter *timer = engine_timer(engine);
    return engine->options.collector->samples_by_series[(uint8_t)timer->series] * timer->period;
}

static bool tails_hide(const struct engine *engine, uint64_t count, uint64_t parts)
{
    const struct thread_tails *tails = &engine->options.collector->processes.tails;
    return engine_timer(engine) && tails->most_ns && tails->count >= count &&
           tails->most_ns >= sampled_ns(engine) / parts;
}

void cpu_timers_update(struct cpu_timers *timers)
{
    struct engine *engine = timers->engine;
    if (timers->was_tried || !tails_hide(engine, TAILS_TO_SWITCH, PARTS_TO_SWITCH))
        return;

    size_t old_count = engine->events->count;
    cpu_timers_open(timers);
    for (size_t i = 0; engine->has_cpu_timers && i < engine->events->count; i++) {
        int fd = engine->events->items[i];
        const struct counter *counter = engine_counter_of_event(engine, fd);
        if (counter && counter->timer_period)
            ioctl(fd, i < old_count ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
    }
}

void cpu_timers_warn(const struct cpu_timers *timers)
{
    const struct engine *engine = timers->engine;
    if (!tails_hide(engine, TAILS_TO_WARN, PARTS_TO_WARN))
        return;

    const struct thread_tails *tails = &engine->options.collector->processes.tails;
    bool lacks_privilege =
        !engine->has_cpu_timers && engine->options.target->kind != TARGET_THREADS;
    warnings_add(
        engine->options.collector->warnings,
        "short threads and processes are under-counted: %s ended with up to %s of CPU time "
        "each since their last sample, at most %s beside the %s sampled; raise -F%s",
        text_count(tails->count).text, text_duration(engine_timer(engine)->period).text,
        text_duration(tails->most_ns).text, text_duration(sampled_ns(engine)).text,
        lacks_privilege ? ", or run hotwick as root" : "");
}

void cpu_timers_deinit(struct cpu_timers *timers)
{
    attached_cpus_deinit(&timers->cpus);
}
