#include "capture/engine/engine.h"

#include <sys/ioctl.h>

#include "capture/engine/sources.h"

struct error *engine_attach_sideband(struct engine *engine, struct perf_scope *scope)
{
    struct sideband *sideband = engine->options.sideband;
    scope->access = engine->options.target->access;
    return sideband->sifts ? NULL : sideband_attach(sideband, scope);
}

static struct error *attach_counter(struct engine *engine, const struct counter *counter,
                                    struct perf_scope scope)
{
    scope.only_cpus = CPU_COUNT(&counter->cpus) ? &counter->cpus : NULL;
    if (scope.tid < 0 && !perf_scope_has_cpu(&scope, scope.cpu))
        return NULL;
    return engine->type->attach(engine, counter, &scope);
}

struct error *engine_attach(struct engine *engine, struct perf_scope *scope)
{
    TRY(engine_attach_sideband(engine, scope));
    TRY(sources_attach(engine->options.sources, scope));

    /* The counters of one series stand together. */
    size_t first = engine->events->count;
    const counter_list *counters = engine->options.counters;
    vector_for_each (counter, counters) {
        if (counter > counters->items && counter[-1].series != counter->series)
            first = engine->events->count;
        if (!(counter->timer_period && engine->has_cpu_timers))
            TRY(attach_counter(engine, counter, *scope));
        engine->series[counter->series].copies = engine->events->count - first;
    }
    return NULL;
}

struct error *engine_attach_timers(struct engine *engine, const struct perf_scope *scope)
{
    vector_for_each (counter, engine->options.counters) {
        if (counter->timer_period)
            TRY(attach_counter(engine, counter, *scope));
    }
    return NULL;
}

struct perf_event_attr engine_attribute(const struct engine_options *options,
                                        const struct counter *counter,
                                        const struct perf_scope *scope)
{
    struct perf_event_attr attribute = perf_event_attribute(scope, counter->type, counter->config);
    attribute.freq = !counter->period;
    attribute.sample_period = counter->timer_period ?: counter->period ?: counter->frequency_hz;
    if (counter->type != PERF_TYPE_SOFTWARE)
        attribute.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attribute.exclude_idle = counter->type == PERF_TYPE_SOFTWARE;
    attribute.exclude_user = !options->want_user;
    attribute.exclude_kernel = !options->can_see_kernel;
    return attribute;
}

const struct counter *engine_timer(const struct engine *engine)
{
    vector_for_each (counter, engine->options.counters) {
        if (counter->timer_period)
            return counter;
    }
    return NULL;
}

const struct counter *engine_counter_of(const struct engine *engine, uint64_t id)
{
    return table_get_pointer(&engine->counters_by_id, id) ?: engine->options.counters->items;
}

const struct counter *engine_counter_of_event(const struct engine *engine, int fd)
{
    uint64_t id;
    return ioctl(fd, PERF_EVENT_IOC_ID, &id) ? NULL : engine_counter_of(engine, id);
}

void engine_enable_all_but(const struct engine *engine, uint32_t series)
{
    vector_for_each (fd, engine->events) {
        const struct counter *counter = engine_counter_of_event(engine, *fd);
        if (counter && counter->series != series)
            ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0);
    }
}

/* BPF has sifted the samples already, so a process that is unknown may have had its fork lost. */
static bool is_targets(const struct engine *engine, pid_t pid)
{
    const struct processes *processes = &engine->options.collector->processes;
    const struct process *process = table_get_pointer(&processes->by_pid, pid);
    return process ? process->living_count : processes->losses;
}

bool engine_weigh(struct engine *engine, const struct counter *counter, struct raw_sample *sample)
{
    struct engine_series *series = &engine->series[counter->series];
    sample->series = counter->series;
    sample->value = multiplex_scale(series->times, sample->value);
    if (!counter->timer_period)
        return true;

    sample->value = MAX(counter->period, counter->timer_period);
    if (engine->has_cpu_timers) {
        sample->source = 0;
        if (!is_targets(engine, sample->task.pid))
            return false;
    }
    return timer_keeps(&series->thinning, counter->timer_period, counter->period);
}
