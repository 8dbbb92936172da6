#include "capture/engine.h"

#include <sys/ioctl.h>

#include "capture/sources.h"

struct error *engine_attach_sideband(struct engine *engine, struct perf_scope *scope)
{
    struct sideband *sideband = engine->options.sideband;
    scope->broker = engine->options.target->broker;
    return sideband->sifts ? NULL : sideband_attach(sideband, scope);
}

struct error *engine_attach(struct engine *engine, struct perf_scope *scope)
{
    TRY(engine_attach_sideband(engine, scope));
    TRY(sources_attach(&engine->options.collector->sources, scope));
    return engine->type->attach(engine, scope);
}

struct perf_event_attr engine_attribute(const struct engine_options *options,
                                        const struct counter *counter,
                                        const struct perf_scope *scope)
{
    struct perf_event_attr attribute = perf_event_attribute(scope, counter->type, counter->config);
    attribute.freq = !counter->period;
    attribute.sample_period = counter->period ?: counter->frequency_hz;
    attribute.exclude_idle = counter->type == PERF_TYPE_SOFTWARE;
    attribute.exclude_user = !options->want_user;
    attribute.exclude_kernel = !options->can_see_kernel;
    return attribute;
}

void engine_note_events(struct engine *engine, size_t first, const struct counter *counter)
{
    for (size_t i = first; i < engine->events->count; i++) {
        uint64_t id;
        if (!ioctl(engine->events->items[i], PERF_EVENT_IOC_ID, &id))
            table_set(&engine->series_by_id, id, counter->series + 1);
    }
}

uint32_t engine_series_of(const struct engine *engine, uint64_t id)
{
    uint64_t found = table_get(&engine->series_by_id, id);
    return found ? found - 1 : engine->options.counters->items[0].series;
}

void engine_enable_all_but(const struct engine *engine, uint32_t series)
{
    vector_for_each (fd, engine->events) {
        uint64_t id;
        if (!ioctl(*fd, PERF_EVENT_IOC_ID, &id) && engine_series_of(engine, id) != series)
            ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0);
    }
}
