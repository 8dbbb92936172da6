#include "capture/engine/bpf/members.h"

#include <unistd.h>

enum bpf_membership members_rule(const struct target *target)
{
    if (target->kind == TARGET_MACHINE)
        return BPF_MEMBERS_ALL;
    if (target->kind == TARGET_CGROUP)
        return BPF_MEMBERS_CGROUP;
    return target->kind == TARGET_THREADS ? BPF_MEMBERS_THREADS : BPF_MEMBERS_PROCESSES;
}

static void mark(struct members *members, pid_t id, bool is_member)
{
    uint8_t *byte = &members->shared->members[(uint32_t)id % BPF_MAX_PIDS / 8];
    if (is_member)
        __atomic_or_fetch(byte, 1 << id % 8, __ATOMIC_RELAXED);
    else
        __atomic_and_fetch(byte, ~(1 << id % 8), __ATOMIC_RELAXED);
}

static void on_process(void *context, struct process *process, enum process_event event,
                       uint64_t time_ns)
{
    (void)time_ns;
    struct members *members = context;
    if (members->target->kind != TARGET_THREADS || process->was_forked)
        mark(members, process->pid, event != PROCESS_ENDED);
}

void members_init(struct members *members, struct bpf_shared *shared, const struct target *target,
                  struct processes *processes)
{
    *members = (struct members){{.context = members, .on_event = on_process}, shared, target};
    shared->own_pid = getpid();
    vector_for_each (id, &target->ids)
        mark(members, *id, true);
    processes_listen(processes, &members->listener);
}
