/*
 * Undoes what uprobes, hotwick's or another tool's, do to a stack: a return probe replaces a return
 * address with that of the kernel's trampoline, and a probed instruction runs from a copy. The
 * kernel keeps the true values.
 */
#pragma once

#include "bpf/maps.h"

/*
 * For a task that has a `utask`: corrects the pc in `scratch->registers`, and lists the replaced
 * return addresses in `scratch->fixups`.
 */
GLOBAL int return_probes_find(struct scratch *scratch)
{
    if (!scratch)
        return 0;

    const struct task_struct *task = bpf_get_current_task_btf();
    const struct uprobe_task *probes = task->utask;
    if (probes->active_uprobe) {
        uint64_t past = scratch->registers.ip - probes->xol_vaddr;
        if (past < MAX_INSTRUCTION_BYTES)
            scratch->registers.ip = probes->vaddr + past;
    }

    const struct return_instance *instance = probes->return_instances;
    for (int i = 0; i < UNWIND_MAX_FIXUPS && instance; i++) {
        scratch->fixups.list[i] = (struct unwind_fixup){instance->stack, instance->orig_ret_vaddr};
        scratch->fixups.count = i + 1;
        instance = instance->next;
    }
    if (scratch->fixups.count)
        scratch->fixups.trampoline = task->mm->uprobes_state.xol_area->vaddr;
    return 0;
}

/*
 * For a sample in the kernel: whether the thread has just hit a breakpoint. The pc is then one byte
 * into the probed instruction, which for a one-byte push is also its end. Only user space has the
 * file's original byte, to tell whether that push has run.
 */
UNWIND_INLINE bool return_probes_is_after_breakpoint(const struct registers *registers)
{
#if defined(__TARGET_ARCH_x86_64)
    uint8_t before = 0;
    /* Linkers fill the room before an aligned function with breakpoints too. */
    if ((__s64)registers->orig_ax < 0 && registers->ip % FUNCTION_ALIGNMENT)
        bpf_probe_read_user(&before, sizeof(before), (const void *)(registers->ip - 1));
    return before == BREAKPOINT_BYTE;
#else
    (void)registers;
    return false;
#endif
}

GLOBAL int return_probes_fix_pc(struct scratch *scratch)
{
    if (scratch)
        unwind_fixups_apply(&scratch->fixups, &scratch->state);
    return 0;
}
