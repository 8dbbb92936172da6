#include "capture/engine/attach.h"

#include "base/descriptors.h"
#include "capture/engine/attach_running.h"
#include "capture/kernel/access.h"
#include "process/cgroups.h"

/* For the files of a small program, and for reading /proc. */
enum {
    MIN_SPARE_DESCRIPTORS = 20
};

static struct error *attach_cpu(void *engine, struct perf_scope *scope)
{
    return engine_attach(engine, scope);
}

static struct perf_scope scope_of_cpus(const struct engine *engine, const struct target *target)
{
    bool is_scoped = target->kind == TARGET_CGROUP && !engine->options.cgroup_fd;
    return (struct perf_scope){
        .tid = -1, .cgroup_fd = is_scoped ? &target->cgroup_fd : NULL, .access = target->access};
}

struct error *attach_check(const struct engine *engine, const struct target *target)
{
    if (target_is_wide(target)) {
        struct perf_scope scope = scope_of_cpus(engine, target);
        return target_explain(target, 0, kernel_access_try_event(&scope, false));
    }

    vector_for_each (id, &target->ids) {
        struct perf_scope scope = {.tid = *id, .access = target->access};
        AUTO_ERROR struct error *error = kernel_access_try_event(&scope, false);
        if (error && !procfs_means_gone(error))
            return target_explain(target, *id, TAKE(error));
    }
    return NULL;
}

void attach_list_members(const struct target *target, pid_vector *pids)
{
    if (target->kind == TARGET_CGROUP)
        cgroup_list_processes(target->cgroup_fd, pids);
    else if (target->kind == TARGET_MACHINE)
        procfs_list_processes(pids);
}

static struct error *attach_events(struct engine *engine, const struct target *target,
                                   struct attached_cpus *cpus, struct cpu_timers *timers)
{
    if (target_is_wide(target)) {
        struct cpu_attacher attacher = {engine, attach_cpu, scope_of_cpus(engine, target)};
        TRY(attach_check(engine, target));
        return target_explain(target, 0, attached_cpus_init(cpus, &attacher));
    }

    engine->options.collector->processes.ignores_children = target->threads_only;
    if (target->kind == TARGET_COMMAND) {
        struct perf_scope scope = {.tid = target->ids.items[0],
                                   .threads_only = target->threads_only,
                                   .start_at_exec = true};
        return engine_attach(engine, &scope);
    }
    return attach_running(engine, target, cpus, timers);
}

struct error *attach_target(struct engine *engine, const struct target *target,
                            struct attached_cpus *cpus, struct cpu_timers *timers)
{
    TRY(attach_events(engine, target, cpus, timers));
    return error_wrap(descriptors_require(MIN_SPARE_DESCRIPTORS), "cannot read the target's files");
}
