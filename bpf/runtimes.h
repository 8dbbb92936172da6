/* Finds out if the process has a language runtime, and sends that runtime's frames. */
#pragma once

#include "bpf/cpython.h"
#include "bpf/task.h"

/* Leaves the process's runtime in `scratch->known_runtime`, or a code size of 0. */
UNWIND_INLINE int runtimes_find(struct scratch *scratch, uint64_t pid)
{
    const struct bpf_shared *tables = only_value(&shared);
    if (!tables)
        return false;

    const struct bpf_runtime_set *set = &tables->runtimes[bpf_hash(pid, BPF_RUNTIME_SET_BITS)];
    const struct bpf_runtime *runtime = &set->entries[bpf_set_way(&set->pids, pid)];
    scratch->known_runtime = *runtime;
    if (runtime->pid != pid)
        scratch->known_runtime.code_size = 0;
    return scratch->known_runtime.code_size != 0;
}

/* A child runs its parent's interpreter for a moment before the host hears of the fork. */
UNWIND_INLINE bool runtimes_find_inherited(struct scratch *scratch)
{
    const struct task_struct *task = bpf_get_current_task_btf();
    const struct task_struct *parent = BPF_CORE_READ(task, real_parent, group_leader);
    if (BPF_CORE_READ(parent, self_exec_id) != task->self_exec_id)
        return false;
    return runtimes_find(scratch, settings.pid_namespace
                                      ? task_visible_id((uint64_t)BPF_CORE_READ(parent, thread_pid))
                                      : BPF_CORE_READ(parent, tgid));
}

/* After the native walk. The host matches these frames to the native ones by stack address. */
GLOBAL int runtimes_send(struct scratch *scratch)
{
    const struct bpf_shared *tables = only_value(&shared);
    if (!scratch || !tables)
        return 0;

    struct bpf_sample_record *sample = &scratch->sample;
    bool is_wanted = sample->stop == UNWIND_NEEDS_HOST
                         ? scratch->known_runtime.code_size ||
                               (!sample->user_count && runtimes_find_inherited(scratch))
                         : scratch->is_in_runtime;
    if (!is_wanted)
        return 0;

    scratch->runtime = (struct bpf_runtime_record){
        .record = {BPF_RECORD_RUNTIME, sample->record.scratch},
        .anchor = scratch->known_runtime.anchor,
        .layout = scratch->known_runtime.layout,
        .stop = UNWIND_TOO_DEEP,
    };
    scratch->code_seed =
        runtime_mix(runtime_mix(tables->code_epoch, sample->identity.start_time),
                    (uint64_t)sample->identity.pid << 32 | sample->identity.exec_count);
    if (scratch->known_runtime.walker == RUNTIME_WALKER_CPYTHON)
        cpython_walk(scratch);

    uint64_t entries = scratch->runtime.count;
    uint64_t frames = sample->user_count;
    OPAQUE(entries);
    OPAQUE(frames);
    if (entries > BPF_MAX_RUNTIME_ENTRIES || frames > UNWIND_MAX_FRAMES)
        return 0;

    scratch->pointers = (struct bpf_record){BPF_RECORD_STACK_POINTERS, sample->record.scratch};
    sample->has_runtime =
        !bpf_ringbuf_output(&ring, &scratch->runtime,
                            sizeof(scratch->runtime) + entries * sizeof(struct runtime_entry),
                            BPF_RB_NO_WAKEUP) &&
        !bpf_ringbuf_output(&ring, &scratch->pointers,
                            sizeof(scratch->pointers) + frames * sizeof(uint64_t),
                            BPF_RB_NO_WAKEUP);
    return 0;
}
