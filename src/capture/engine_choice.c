#include "capture/engine_choice.h"

#include <errno.h>

#include "base/file.h"
#include "capture/engine/source.h"
#include "capture/kernel/access.h"
#include "capture/kernel/privilege.h"

enum {
    MAX_SPARSE_HZ = 100
};

uint32_t engine_choose_sparse_hz(const struct recorder_options *wanted,
                                 const counter_list *counters, const source_list *sources)
{
    uint64_t hz = (uint64_t)wanted->frequency_hz * counters->count;
    bool has_only_timers = !wanted->period && !sources->count;
    bool may_poll = wanted->is_endless && !kernel_access_is_lent(wanted->target->access);
    return may_poll && has_only_timers && hz <= MAX_SPARSE_HZ ? hz : 0;
}

/* A cgroup lacks the perf_event controller if v1 has it, or until any is first enabled. */
static const int *cgroup_to_filter(const struct target *target)
{
    if (target->kind != TARGET_CGROUP)
        return NULL;
    struct perf_scope scope = {.tid = -1, .cgroup_fd = &target->cgroup_fd};
    AUTO_ERROR struct error *error = kernel_access_try_event(&scope, false);
    return error && (error->code == ENOENT || error->code == EBADF) ? &target->cgroup_fd : NULL;
}

static struct error *fill_in(const struct recorder_options *wanted, struct engine_options *options)
{
    const struct target *target = wanted->target;
    AUTO_ERROR struct error *kernel_hidden =
        kernel_access_is_lent(target->access)
            ? NULL
            : kernel_access_try_event(&(struct perf_scope){0}, true);
    if (kernel_hidden && kernel_hidden->code == EMFILE)
        return TAKE(kernel_hidden);
    if (kernel_hidden && wanted->kernel_only)
        return error_new("cannot record kernel frames (-K): they need privilege; %s",
                         privilege_advice());

    long max_stack =
        file_read_number("/proc/sys/kernel/perf_event_max_stack", PERF_MAX_STACK_DEPTH);
    options->max_kernel_frames = MIN(max_stack, PERF_MAX_STACK_DEPTH);
    options->target = target;
    options->hit_period = wanted->period;
    options->want_user = !wanted->kernel_only;
    options->want_kernel = !wanted->user_only && !kernel_hidden;
    options->want_runtimes = !wanted->no_runtimes;
    options->can_see_kernel = !kernel_hidden;
    options->want_source = target->kind == TARGET_PROCESSES || target->kind == TARGET_THREADS;
    options->cgroup_fd = cgroup_to_filter(target);
    options->table_budget = wanted->table_budget;
    return NULL;
}

static struct error *open_for_sources(const struct recorder_options *wanted,
                                      struct engine_options *options, struct engine **engine)
{
    const source_list *sources = options->sources;
    vector_for_each (source, sources)
        (*source)->type->configure(*source, options);
    struct error *error = wanted->engine == ENGINE_PERF
                              ? error_new("that needs the BPF engine, not --engine perf")
                              : bpf_engine.open(options, engine);
    return error_wrap(error, "cannot record %s", sources->items[0]->type->name);
}

struct error *engine_choose(const struct recorder_options *wanted, struct engine_options options,
                            struct engine **engine, struct error **fallback_cause)
{
    TRY(fill_in(wanted, &options));
    if (options.sources->count)
        return open_for_sources(wanted, &options, engine);
    if (kernel_access_is_lent(wanted->target->access))
        return bpf_engine.open(&options, engine);

    if (wanted->engine != ENGINE_PERF) {
        struct error *error = bpf_engine.open(&options, engine);
        if (!error || wanted->engine == ENGINE_BPF)
            return error_advise(error, "--engine perf works without BPF");
        *fallback_cause = error;
    }

    if (!options.can_see_kernel && !wanted->user_only)
        warnings_add(
            wanted->warnings,
            "time in the kernel is not sampled: that needs privilege (-U silences this); %s",
            privilege_advice());
    return perf_engine.open(&options, engine);
}
