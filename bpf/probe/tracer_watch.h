/* Tells the follower at once of a debugger that attaches, before that can read a breakpoint. */
#pragma once

#include "bpf/probe/post.h"

enum {
    TRACER_ATTACH = 16,
    TRACER_SEIZE = 0x4206,
};

GLOBAL int tracer_watch_enter(uint64_t saved_registers)
{
    struct bpf_shared *state = only_value(&shared);
    struct system_call_arguments arguments =
        registers_of_system_call((const void *)saved_registers);
    uint64_t request = arguments.words[0];
    uint64_t pid = (uint32_t)arguments.words[1];
    if (!state || (request != TRACER_ATTACH && request != TRACER_SEIZE) ||
        !state->waits.probed_pids[pid % BPF_FILTER_SLOTS])
        return 0;

    /* A leak checker or a crash reporter is a child that holds its parent for a moment. */
    const struct task_struct *task = bpf_get_current_task_btf();
    if (pid == task_process_id(BPF_CORE_READ(task, real_parent)))
        return 0;
    state->waits.traced_pid = pid;
    bpf_ringbuf_output(&doorbell, &pid, sizeof(pid), BPF_RB_FORCE_WAKEUP);
    return 0;
}
