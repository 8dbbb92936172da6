/* Perf events on one of the client's threads. No attribute built here asks for any sample data. */
#include <errno.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/file.h"
#include "broker/grants.h"
#include "broker/ownership.h"
#include "capture/kernel/pmus.h"

static struct perf_event_attr describe(const struct broker_event *event, uint32_t type,
                                       uint64_t config)
{
    struct perf_scope scope = {.tid = event->flags & LEND_INHERIT ? event->tid : 0,
                               .threads_only = event->flags & LEND_THREADS_ONLY,
                               .start_at_exec = event->flags & LEND_AT_EXEC};
    return perf_event_attribute(&scope, type, config);
}

/* If the pinned task is still there afterwards, its id has meant no other in between. */
static struct error *open_on_own_task(const struct worker *worker, struct exchange *exchange,
                                      struct perf_event_attr *attribute, int cpu, int_vector *fds)
{
    pid_t tid = exchange->request.event.tid;
    buffer_format(&exchange->subject, " for tid %d", tid);
    if (tid <= 0)
        return error_new("it lends a user's own threads, not the whole machine");

    AUTO_CLOSE int task_fd = -1;
    TRY(ownership_pin(tid, &task_fd));
    TRY(ownership_check(task_fd, &worker->peer->ids));
    TRY(perf_event_open(attribute, &(struct perf_scope){.tid = tid}, cpu, fds));
    return ownership_check(task_fd, &worker->peer->ids);
}

struct error *grant_records(struct worker *worker, struct exchange *exchange)
{
    const struct broker_event *event = &exchange->request.event;
    struct perf_event_attr attribute = describe(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    bool has_mappings = event->flags & LEND_MAPPINGS;
    attribute.exclude_kernel = true;
    attribute.mmap = attribute.mmap2 = attribute.build_id = has_mappings;
    attribute.comm = attribute.comm_exec = has_mappings;
    attribute.task = !!(event->flags & LEND_TASKS);
    attribute.context_switch = !!(event->flags & LEND_SWITCHES);
    attribute.sample_type = BROKER_RECORD_FIELDS;
    attribute.sample_id_all = true;
    attribute.watermark = event->wakeup_bytes != 0;
    attribute.wakeup_watermark = event->wakeup_bytes;

    CLEANUP(perf_events_close) int_vector fds = {0};
    TRY(open_on_own_task(worker, exchange, &attribute, event->cpu, &fds));
    grant_fd(exchange, fds.items[--fds.count]);
    return NULL;
}

/* A hardware event's configuration may name any PMU, and those of other units count for everyone.
 */
static bool names_core_pmu(uint32_t type)
{
    AUTO_VECTOR pmu_list pmus = {0};
    if (type)
        pmus_list_hybrid(PMUS_FOLDER, &pmus);
    vector_for_each (pmu, &pmus) {
        if (pmu->type == type)
            return true;
    }
    return !type;
}

static struct error *check_counter(const struct broker_event *event)
{
    bool is_software = event->type == PERF_TYPE_SOFTWARE;
    if (is_software ? event->config > PERF_COUNT_SW_EMULATION_FAULTS &&
                          event->config != PERF_COUNT_SW_CGROUP_SWITCHES
                    : (event->type != PERF_TYPE_HARDWARE && event->type != PERF_TYPE_HW_CACHE) ||
                          !names_core_pmu(event->config >> PERF_PMU_TYPE_SHIFT))
        return error_new("it lends only the counters that have a name in 'hotwick list'");
    if (!event->period)
        return error_new("the period is 0");

    bool by_frequency = event->flags & LEND_BY_FREQUENCY;
    bool is_clock = is_software && event->config <= PERF_COUNT_SW_TASK_CLOCK;
    if (by_frequency ? event->period > BROKER_MAX_FREQUENCY_HZ
                     : is_clock && event->period < NS_PER_SECOND / BROKER_MAX_FREQUENCY_HZ)
        return error_new("it samples at up to %d Hz; lower -F", BROKER_MAX_FREQUENCY_HZ);
    if (!by_frequency && !is_software && event->period < BROKER_MIN_HARDWARE_PERIOD)
        return error_new("-c must be at least %d for this counter", BROKER_MIN_HARDWARE_PERIOD);
    return NULL;
}

struct error *grant_sampler(struct worker *worker, struct exchange *exchange)
{
    const struct broker_event *event = &exchange->request.event;
    TRY(check_counter(event));
    struct perf_event_attr attribute = describe(event, event->type, event->config);
    attribute.freq = !!(event->flags & LEND_BY_FREQUENCY);
    attribute.sample_period = event->period;
    attribute.exclude_idle = event->type == PERF_TYPE_SOFTWARE;
    attribute.exclude_user = !!(event->flags & LEND_KERNEL_ONLY);

    AUTO_LEASE struct lease lease = {.sampled_tid = event->tid};
    AUTO_ERROR struct error *error = open_on_own_task(worker, exchange, &attribute, -1, &lease.fds);
    if (error && (error->code == ENOENT || error->code == EOPNOTSUPP))
        return error_new("this machine has no such counter; use -e cpu");
    TRY(TAKE(error));

    if (ioctl(lease.fds.items[0], PERF_EVENT_IOC_SET_BPF, worker->programs.overflow_fd) ||
        ioctl(lease.fds.items[0], PERF_EVENT_IOC_ID, &exchange->reply.event_id))
        return error_errno(errno, "cannot attach the BPF program to a perf event");
    return grant_lease(worker, exchange, &lease);
}
