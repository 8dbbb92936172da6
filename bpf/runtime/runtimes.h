/* Finds out if the process has a language runtime, and sends that runtime's frames. */
#pragma once

#include "bpf/area.h"
#include "bpf/runtime/cpython/walk.h"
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

/* A child runs its parent's interpreter for a moment before user space hears of the fork. */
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

/* If `address` is in an interpreter that user space knows from another process, takes that. */
GLOBAL int runtimes_find_by_file(struct scratch *scratch, uint64_t address)
{
    const struct bpf_shared *tables = only_value(&shared);
    if (!scratch || !tables || !tables->has_runtime_files)
        return false;
    const struct vm_area_struct *area = area_peek(address);
    if (!area)
        return false;

    uint32_t key = bpf_runtime_file_key(BPF_CORE_READ(area, vm_file, f_inode, i_size),
                                        BPF_CORE_READ(area, vm_pgoff));
    const struct bpf_runtime_set *set =
        &tables->runtime_files[bpf_hash(key, BPF_RUNTIME_FILE_SET_BITS)];
    const struct bpf_runtime *runtime = &set->entries[bpf_set_way(&set->pids, key)];
    if (runtime->pid != key)
        return false;

    uint64_t start = BPF_CORE_READ(area, vm_start);
    scratch->known_runtime = *runtime;
    scratch->known_runtime.anchor += start;
    scratch->known_runtime.code_start += start;
    return true;
}

/* For a slow sample, whose process may be too new for user space to have told of its runtime. */
GLOBAL int runtimes_find_early(struct scratch *scratch)
{
    if (!scratch)
        return false;

    /* Without a mapping table, the process's entry may be from before an exec. */
    bool is_known = scratch->known_runtime.code_size;
    if (scratch->sample.user_count || (is_known && scratch->sample.mapping_table_version))
        return is_known;

    const struct task_struct *task = bpf_get_current_task_btf();
    return runtimes_find_by_file(scratch, task->mm->start_code) ||
           runtimes_find_by_file(scratch, registers_state(&scratch->registers).pc) || is_known ||
           runtimes_find_inherited(scratch);
}

/* After the native walk. User space matches these frames to the native ones by stack address. */
GLOBAL int runtimes_send(struct scratch *scratch)
{
    const struct bpf_shared *tables = only_value(&shared);
    if (!scratch || !tables)
        return 0;

    struct bpf_sample_record *sample = &scratch->sample;
    bool is_wanted = sample->stop == UNWIND_NEEDS_USER_SPACE ? runtimes_find_early(scratch)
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
