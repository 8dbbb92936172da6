#include "capture/engine/cpu_timers.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/kernel/access.h"
#include "capture/kernel/cpus.h"

/* These count threads that have ended, and compare the most that they hid with what was sampled. */
enum {
    TAILS_TO_SWITCH = 2,
    PARTS_TO_SWITCH = 50,
    TAILS_TO_WARN = 10,
    PARTS_TO_WARN = 16,
};

static struct error *attach_cpu(void *engine, struct perf_scope *scope)
{
    return engine_attach_timers(engine, scope);
}

/* A CPU that comes online has no timer until it is noticed, while a thread brings its own. */
static bool has_offline_cpus(void)
{
    AUTO_VECTOR int_vector online = {0};
    AUTO_VECTOR int_vector present = {0};
    AUTO_ERROR struct error *error = cpus_list_online(&online) ?: cpus_list_present(&present);
    return online.count < present.count;
}

void cpu_timers_init(struct cpu_timers *timers, struct engine *engine)
{
    *timers = (struct cpu_timers){.engine = engine, .was_tried = has_offline_cpus()};
    const struct counter *timer = engine_timer(engine);
    if (timer && !target_is_wide(engine->options.target))
        engine->options.collector->processes.tails.period_ns = timer->period;
}

void cpu_timers_open(struct cpu_timers *timers)
{
    struct engine *engine = timers->engine;
    const struct target *target = engine->options.target;
    timers->was_tried = true;
    /* The perf engine would copy other programs' stacks. */
    if (engine->type != &bpf_engine || kernel_access_is_lent(target->access) ||
        target->kind == TARGET_THREADS || !engine_timer(engine))
        return;

    struct cpu_attacher attacher = {engine, attach_cpu, {.tid = -1}};
    AUTO_ERROR struct error *refused =
        kernel_access_try_event(&attacher.scope, false) ?: bpf_engine_follow_forks(engine) ?: attached_cpus_init(&timers->cpus, &attacher);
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
    if (!engine->has_cpu_timers)
        return;

    /* Closing a timer ends its copies too. Disabling it could miss one that is just being made. */
    int_vector *fds = engine->events;
    size_t kept = 0;
    for (size_t i = 0; i < fds->count; i++) {
        const struct counter *counter = engine_counter_of_event(engine, fds->items[i]);
        bool is_timer = counter && counter->timer_period;
        if (is_timer && i < old_count) {
            close(fds->items[i]);
            continue;
        }
        if (is_timer)
            ioctl(fds->items[i], PERF_EVENT_IOC_ENABLE, 0);
        fds->items[kept++] = fds->items[i];
    }
    fds->count = kept;
}

void cpu_timers_warn(const struct cpu_timers *timers)
{
    const struct engine *engine = timers->engine;
    if (!tails_hide(engine, TAILS_TO_WARN, PARTS_TO_WARN))
        return;

    const struct thread_tails *tails = &engine->options.collector->processes.tails;
    const char *remedy = engine->has_cpu_timers || engine->options.target->kind == TARGET_THREADS
                             ? ""
                         : geteuid()                   ? ", or run hotwick as root"
                         : engine->type != &bpf_engine ? ", or use the BPF engine"
                                                       : "";
    warnings_add(
        engine->options.collector->warnings,
        "short threads and processes are under-counted: %s ended with up to %s of CPU time "
        "each since their last sample, at most %s beside the %s sampled; raise -F%s",
        text_count(tails->count).text, text_duration(engine_timer(engine)->period).text,
        text_duration(tails->most_ns).text, text_duration(sampled_ns(engine)).text, remedy);
}

void cpu_timers_deinit(struct cpu_timers *timers)
{
    attached_cpus_deinit(&timers->cpus);
}
