/* Where arm64 keeps what the programs need. Include bpf/arch.h instead of this. */
#pragma once

/* The kernel's struct user_pt_regs, with which its struct pt_regs begins. */
struct registers {
    __u64 x[29];
    __u64 fp, lr, sp, ip, pstate;
};

enum {
    GOROUTINE_REGISTER = 28,
    PSTATE_32_BIT = 0x10,
    RED_ZONE_BYTES = 16,       /* the ABI has none, but Go keeps a frame pointer below sp */
    MAX_INSTRUCTION_BYTES = 8, /* a probed one, and the breakpoint after its copy */
};

UNWIND_INLINE struct unwind_state registers_state(const struct registers *registers)
{
    return (struct unwind_state){
        .pc = registers->ip, .sp = registers->sp, .fp = registers->fp, .lr = registers->lr};
}

UNWIND_INLINE bool registers_are_32_bit(const struct registers *registers)
{
    return registers->pstate & PSTATE_32_BIT;
}

/* A thread sets the register by itself: this is its value at its start or last context switch. */
UNWIND_INLINE __u64 task_thread_pointer(const struct task_struct *task)
{
    return task->thread.uw.tp_value;
}

UNWIND_INLINE __u64 task_goroutine_register(struct task_struct *task)
{
    const struct registers *saved = (const void *)bpf_task_pt_regs(task);
    __u64 value = 0;
    bpf_probe_read_kernel(&value, sizeof(value), &saved->x[GOROUTINE_REGISTER]);
    return value;
}

/* What a probe needs of its context, which the verifier lets it read only field by field. */
UNWIND_INLINE struct call_registers registers_of_call(const struct registers *context)
{
    const volatile struct registers *at = context;
    return (struct call_registers){{at->x[0], at->x[1], at->x[2], at->x[3]}, at->x[0], at->sp};
}

/* For a return probe: what sp was at the function's entry. */
UNWIND_INLINE __u64 registers_sp_at_entry(const struct call_registers *registers)
{
    return registers->sp;
}
