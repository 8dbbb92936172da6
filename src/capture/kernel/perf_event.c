#include "capture/kernel/perf_event.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/file.h"
#include "capture/kernel/privilege.h"

struct perf_event_attr perf_event_attribute(const struct perf_scope *scope, uint32_t type,
                                            uint64_t config)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = type,
        .config = config,
        .disabled = true,
        .inherit = scope->tid > 0,
        .inherit_thread = scope->tid > 0 && scope->threads_only,
        .enable_on_exec = scope->start_at_exec,
        .exclude_hv = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
}

static struct error *explain(int code, const struct perf_event_attr *attribute)
{
    struct error *error = error_errno(code, "cannot open a perf event");
    if (code == EINVAL && attribute->inherit_thread)
        return error_advise(error, "--no-inherit needs Linux 5.13");
    if (code == EINVAL && attribute->freq)
        return error_advise(error, "-F may be above kernel.perf_event_max_sample_rate");
    if (code == ENOSYS)
        return error_advise(error, "this kernel or sandbox has no perf events");
    if (code != EACCES && code != EPERM)
        return error;

    long paranoid = file_read_number("/proc/sys/kernel/perf_event_paranoid", 0);
    if (geteuid() == 0)
        return error_advise(error, "%s", privilege_advice());
    return error_advise(error, "kernel.perf_event_paranoid is %ld; %s%s", paranoid,
                        privilege_advice(),
                        paranoid > 2 ? ", or: sudo sysctl kernel.perf_event_paranoid=2" : "");
}

struct error *perf_event_open(struct perf_event_attr *attribute, const struct perf_scope *scope,
                              int cpu, int_vector *fds)
{
    int watched = scope->cgroup_fd ? *scope->cgroup_fd : scope->tid;
    unsigned long flags = PERF_FLAG_FD_CLOEXEC | (scope->cgroup_fd ? PERF_FLAG_PID_CGROUP : 0);
    int fd = (int)syscall(SYS_perf_event_open, attribute, watched, cpu, -1, flags);
    if (fd < 0)
        return explain(errno, attribute);
    vector_push(fds, fd);
    if (scope->log)
        vector_push(scope->log, (struct perf_event_entry){fds, fd});
    return NULL;
}

void perf_events_enable(const int_vector *fds, bool enable)
{
    vector_for_each (fd, fds)
        ioctl(*fd, enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void perf_events_close(int_vector *fds)
{
    vector_for_each (fd, fds)
        close(*fd);
    vector_deinit(fds);
}

void perf_event_log_close(perf_event_log *log)
{
    vector_for_each (entry, log) {
        size_t kept = 0;
        vector_for_each (fd, entry->list) {
            if (*fd != entry->fd)
                entry->list->items[kept++] = *fd;
        }
        entry->list->count = kept;
        close(entry->fd);
    }
    log->count = 0;
}
