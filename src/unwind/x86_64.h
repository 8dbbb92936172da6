/* One step up an x86-64 stack. For BPF and the host; include unwind/arch.h instead of this. */
#pragma once

enum {
    UNWIND_REGISTER_FP = 6,
    UNWIND_REGISTER_SP = 7,
    UNWIND_REGISTER_PC = 16,
    UNWIND_REGISTER_COUNT = 17,

    /* Where the kernel's ucontext, at the signal trampoline's sp, has the registers. */
    UNWIND_SIGNAL_CONTEXT_AT = 0,
    UNWIND_SIGNAL_REGISTERS_AT = 40,
    UNWIND_SIGNAL_FP_AT = 120,
    UNWIND_SIGNAL_SP_AT = 160,
    UNWIND_SIGNAL_PC_AT = 168,

    UNWIND_GOROUTINE_STACK_TOP_AT = 8,
    UNWIND_GOROUTINE_THREAD_AT = 48,
    UNWIND_GOROUTINE_SAVED_SP_AT = 56, /* the saved pc follows */
    /* In UNWIND_SYSTEM_STACK's `extra`: the return address is at the saved sp, not the saved pc. */
    UNWIND_RETURNS_FROM_SAVED_SP = 0x80,
};

/* The depth counts from the top of the goroutine's stack. With no goroutine, it is sp itself. */
UNWIND_INLINE bool unwind_goroutine_sp(struct unwind_memory *memory, uint64_t depth_at,
                                       uint64_t *sp)
{
    uint64_t goroutine;
    uint64_t top;
    if (!unwind_read(memory, depth_at, sp) || !unwind_read(memory, depth_at + 8, &goroutine))
        return false;
    if (!goroutine)
        return true;
    if (!unwind_read(memory, goroutine + UNWIND_GOROUTINE_STACK_TOP_AT, &top))
        return false;
    *sp = top - *sp;
    return true;
}

/* `cfa_offset` places g in thread-local storage, and `extra` counts the words up to m.curg. */
UNWIND_INLINE enum unwind_stop unwind_resume_goroutine(struct unwind_state *state,
                                                       union unwind_rule rule,
                                                       struct unwind_memory *memory)
{
    uint64_t at;
    uint64_t running_at = rule.extra % UNWIND_RETURNS_FROM_SAVED_SP * sizeof(at);
    if (!unwind_read(memory, unwind_thread_pointer(memory) + rule.cfa_offset, &at) ||
        !unwind_read(memory, at + UNWIND_GOROUTINE_THREAD_AT, &at) ||
        !unwind_read(memory, at + running_at, &at))
        return UNWIND_UNREADABLE_STACK;
    /* The goroutine was preempted, and this is the scheduler now. */
    if (!at)
        return UNWIND_COMPLETE;

    uint64_t sp;
    uint64_t pc;
    bool from_sp = rule.extra & UNWIND_RETURNS_FROM_SAVED_SP;
    at += UNWIND_GOROUTINE_SAVED_SP_AT;
    if (!unwind_read(memory, at, &sp) || !unwind_read(memory, from_sp ? sp : at + 8, &pc))
        return UNWIND_UNREADABLE_STACK;

    *state = (struct unwind_state){.pc = pc, .sp = sp + (from_sp ? 8 : 0), .after_call = 1};
    return UNWIND_CONTINUE;
}

/* Nothing signs it here. */
UNWIND_INLINE uint64_t unwind_return_address(uint64_t word)
{
    return word;
}

UNWIND_INLINE bool unwind_rule_saves_fp(union unwind_rule rule)
{
    return rule.fp_offset;
}

/* Nearly all steps only read the two words of unwind_plain_places(). */
UNWIND_INLINE bool unwind_step_is_plain(__attribute__((unused)) const struct unwind_state *state,
                                        union unwind_rule rule)
{
    return rule.kind == UNWIND_SP || rule.kind == UNWIND_FP;
}

UNWIND_INLINE struct unwind_places unwind_plain_places(const struct unwind_state *state,
                                                       union unwind_rule rule)
{
    uint64_t cfa = (rule.kind == UNWIND_FP ? state->fp : state->sp) + rule.cfa_offset;
    return (struct unwind_places){.sp = cfa, .pc_at = cfa - 8, .fp_at = cfa + rule.fp_offset};
}

UNWIND_INLINE enum unwind_stop unwind_step(struct unwind_state *state, union unwind_rule rule,
                                           struct unwind_memory *memory)
{
    /* The cases only work out where things are, so that BPF gets few copies of the reads. */
    uint64_t cfa = state->sp + rule.cfa_offset;
    uint64_t cfa_at = 0;
    uint64_t fp_at = 0;
    uint64_t pc_at = 0;
    enum unwind_stop failure = UNWIND_UNREADABLE_STACK;

    switch (rule.kind) {
    case UNWIND_SP:
        break;
    case UNWIND_FP:
        cfa = state->fp + rule.cfa_offset;
        break;
    case UNWIND_SP_INDIRECT:
        cfa_at = cfa;
        break;
    case UNWIND_FP_INDIRECT:
        cfa_at = state->fp + rule.cfa_offset;
        fp_at = state->fp;
        break;
    case UNWIND_PLT:
        cfa += state->pc % 16 >= rule.extra ? 8 : 0;
        break;
    case UNWIND_FRAME_POINTER:
        failure = UNWIND_NO_UNWIND_INFO;
        if (state->fp < state->sp || state->fp % 8)
            return failure;
        cfa = state->fp + 16;
        fp_at = state->fp;
        break;
    case UNWIND_SIGNAL:
        cfa_at = state->sp + UNWIND_SIGNAL_SP_AT;
        fp_at = state->sp + UNWIND_SIGNAL_FP_AT;
        pc_at = state->sp + UNWIND_SIGNAL_PC_AT;
        break;
    case UNWIND_INJECTED:
        pc_at = cfa - 8;
        break;
    case UNWIND_GOROUTINE:
        if (!unwind_goroutine_sp(memory, cfa, &cfa))
            return failure;
        cfa += rule.extra;
        break;
    case UNWIND_SYSTEM_STACK:
        return unwind_resume_goroutine(state, rule, memory);
    case UNWIND_DEAD_END:
        return UNWIND_NO_UNWIND_INFO;
    case UNWIND_ROOT:
    case UNWIND_FIBER_ROOT:
        return UNWIND_COMPLETE;
    default:
        return UNWIND_NEEDS_HOST;
    }

    if (cfa_at) {
        if (!unwind_read(memory, cfa_at, &cfa))
            return failure;
        cfa += rule.extra;
    }
    if (rule.fp_offset)
        fp_at = cfa + rule.fp_offset;

    /* After an epilogue's pop the CFI still names the slot, which perf's copy no longer holds. */
    uint64_t fp = state->fp;
    if (fp_at && !unwind_read(memory, fp_at, &fp) && (fp_at >= state->sp || state->after_call))
        return failure;

    uint64_t pc;
    if (!unwind_read(memory, pc_at ? pc_at : cfa - 8, &pc))
        return failure;
    /* Hand-made threads and fibers end their stacks with a null return address. */
    if (!pc)
        return rule.kind == UNWIND_FRAME_POINTER || pc_at ? UNWIND_NO_UNWIND_INFO : UNWIND_COMPLETE;

    *state = (struct unwind_state){.pc = pc, .sp = cfa, .fp = fp, .after_call = !pc_at};
    return UNWIND_CONTINUE;
}
