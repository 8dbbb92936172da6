#include "capture/engine/attach_cpus.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/kernel/cpus.h"

/* Reading a witness interrupts its CPU, so it is done seldom, and to few at a time. */
#define READ_INTERVAL_NS NS_PER_SECOND
enum {
    READS_PER_UPDATE = 8
};

static struct attached_cpu *obtain_cpu(struct attached_cpus *cpus, int number)
{
    if ((size_t)number >= cpus->list.count)
        vector_resize(&cpus->list, (size_t)number + 1);
    cpus->list.items[number].number = number;
    return &cpus->list.items[number];
}

/* An event that does nothing but grow older, until its CPU goes offline. */
static struct error *open_witness(struct attached_cpus *cpus, struct attached_cpu *cpu)
{
    struct perf_scope scope = {.tid = -1, .log = &cpu->events};
    struct perf_event_attr attribute =
        perf_event_attribute(&scope, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    attribute.disabled = false;
    attribute.exclude_kernel = true;
    attribute.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
    cpu->enabled_ns = 0;
    cpu->read_ns = clock_now_ns();
    return perf_event_open(&attribute, &scope, cpu->number, &cpus->witnesses);
}

static struct error *attach_cpu(struct attached_cpus *cpus, struct attached_cpu *cpu)
{
    struct perf_scope scope = cpus->attacher.scope;
    scope.cpu = cpu->number;
    scope.log = &cpu->events;
    AUTO_ERROR struct error *error =
        open_witness(cpus, cpu) ?: cpus->attacher.attach(cpus->attacher.context, &scope);
    if (error)
        perf_event_log_close(&cpu->events);
    return error && error->code != ENODEV ? TAKE(error) : NULL;
}

struct error *attached_cpus_init(struct attached_cpus *cpus, const struct cpu_attacher *attacher)
{
    *cpus = (struct attached_cpus){.attacher = *attacher, .listed_ns = clock_now_ns()};
    AUTO_VECTOR int_vector online = {0};
    TRY(cpus_list_online(&online));
    vector_for_each (number, &online)
        TRY(attach_cpu(cpus, obtain_cpu(cpus, *number)));
    return NULL;
}

void attached_cpus_deinit(struct attached_cpus *cpus)
{
    vector_for_each (cpu, &cpus->list)
        vector_deinit(&cpu->events);
    vector_deinit(&cpus->list);
    perf_events_close(&cpus->witnesses);
}

static uint64_t read_enabled_ns(const struct attached_cpu *cpu)
{
    uint64_t values[2] = {0};
    return read(cpu->events.items[0].fd, values, sizeof(values)) == sizeof(values) ? values[1] : 0;
}

/*
 * A CPU can go and come back between two looks at the list. Closes its events if so, and returns
 * when they ended; else 0.
 */
static uint64_t close_if_ended(struct attached_cpu *cpu, uint64_t now_ns)
{
    uint64_t enabled_ns = read_enabled_ns(cpu);
    uint64_t lived_ns = MAX(enabled_ns, cpu->enabled_ns) - cpu->enabled_ns;
    uint64_t ended_ns = MIN(cpu->read_ns + lived_ns, now_ns);
    cpu->enabled_ns = enabled_ns;
    cpu->read_ns = now_ns;
    if (read_enabled_ns(cpu) != enabled_ns)
        return 0;

    /* A coarse clock may not have moved between two reads. */
    if (lived_ns) {
        cpu->read_ns = ended_ns;
        return 0;
    }
    perf_event_log_close(&cpu->events);
    return ended_ns;
}

/* Returns for how long it had no events. */
static uint64_t take_back(struct attached_cpus *cpus, struct attached_cpu *cpu, uint64_t since_ns,
                          struct warnings *warnings)
{
    struct error *error = attach_cpu(cpus, cpu);
    if (!error && !cpu->events.count)
        return 0;

    vector_for_each (event, &cpu->events)
        ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0);
    warnings_add_error(warnings,
                       error_wrap(error, "cannot record CPU %d, which came online", cpu->number));
    if (cpu->events.count)
        warnings_add(warnings,
                     "CPU %d came online; the samples that it may have missed until it was noticed "
                     "count as lost",
                     cpu->number);
    return clock_now_ns() - since_ns;
}

static uint64_t follow_list(struct attached_cpus *cpus, const int_vector *online,
                            struct warnings *warnings)
{
    uint64_t missed_ns = 0;
    size_t next = 0;
    obtain_cpu(cpus, online->items[online->count - 1]);
    for (size_t number = 0; number < cpus->list.count; number++) {
        struct attached_cpu *cpu = obtain_cpu(cpus, (int)number);
        bool is_online = next < online->count && online->items[next] == cpu->number;
        next += is_online;
        if (!is_online)
            perf_event_log_close(&cpu->events);
        else if (!cpu->events.count)
            missed_ns += take_back(cpus, cpu, cpus->listed_ns, warnings);
    }
    return missed_ns;
}

uint64_t attached_cpus_update(struct attached_cpus *cpus, struct warnings *warnings)
{
    if (!cpus->attacher.attach)
        return 0;

    uint64_t now_ns = clock_now_ns();
    AUTO_VECTOR int_vector online = {0};
    AUTO_ERROR struct error *error = cpus_list_online(&online);
    if (error || !online.count)
        return 0;
    uint64_t missed_ns = follow_list(cpus, &online, warnings);
    cpus->listed_ns = now_ns;

    for (size_t i = 0; i < MIN(READS_PER_UPDATE, cpus->list.count); i++) {
        struct attached_cpu *cpu = &cpus->list.items[cpus->next_to_read++ % cpus->list.count];
        bool is_due = cpu->events.count && now_ns >= cpu->read_ns + READ_INTERVAL_NS;
        uint64_t ended_ns = is_due ? close_if_ended(cpu, now_ns) : 0;
        if (ended_ns)
            missed_ns += take_back(cpus, cpu, ended_ns, warnings);
    }
    return missed_ns;
}
