/* One step up an x86-64 stack. For BPF and user space; include unwind/arch.h instead of this. */
#pragma once

#include "unwind/goroutine.h"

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

    /* In UNWIND_SYSTEM_STACK's `extra`: the return address is at the saved sp, not the saved pc. */
    UNWIND_RETURNS_FROM_SAVED_SP = 0x80,
};

/*
 * Steps from Go's system stack to the goroutine that switched to it. `cfa_offset` is the offset of
 * g in thread-local storage, and `extra` that of curg in m, in words.
 */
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

/* x86-64 does not sign return addresses. */
UNWIND_INLINE uint64_t unwind_return_address(uint64_t word)
{
    return word;
}

UNWIND_INLINE bool unwind_rule_saves_fp(union unwind_rule rule)
{
    return rule.fp_offset;
}

/* Turns UNWIND_FRAME_POINTER into the equivalent UNWIND_FP rule, if fp is plausible. */
UNWIND_INLINE union unwind_rule unwind_plain_form(const struct unwind_state *state,
                                                  union unwind_rule rule)
{
    if (rule.kind != UNWIND_FRAME_POINTER || state->fp < state->sp || state->fp % 8)
        return rule;
    return (union unwind_rule){.kind = UNWIND_FP, .cfa_offset = 16, .fp_offset = -16};
}

/* Whether the step only reads the two words at unwind_plain_places(), as nearly all do. */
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

/*
 * The addresses at which a rule finds the caller's registers. 0 means the default: the computed
 * CFA, fp as `fp_offset` says, and the pc just below the CFA.
 */
struct unwind_sources {
    uint64_t cfa_at; /* if the CFA has to be read first */
    uint64_t fp_at;
    uint64_t pc_at; /* if the caller was interrupted */
    enum unwind_stop if_unreadable;
};

UNWIND_INLINE enum unwind_stop unwind_read_caller(struct unwind_state *state,
                                                  union unwind_rule rule,
                                                  struct unwind_memory *memory, uint64_t cfa,
                                                  struct unwind_sources from)
{
    if (from.cfa_at) {
        if (!unwind_read(memory, from.cfa_at, &cfa))
            return from.if_unreadable;
        cfa += rule.extra;
    }

    /* After an epilogue's pop the CFI still names the slot, which perf's copy no longer holds. */
    uint64_t fp_at = rule.fp_offset ? cfa + rule.fp_offset : from.fp_at;
    uint64_t fp = state->fp;
    if (fp_at && !unwind_read(memory, fp_at, &fp) && (fp_at >= state->sp || state->after_call))
        return from.if_unreadable;

    uint64_t pc;
    if (!unwind_read(memory, from.pc_at ? from.pc_at : cfa - 8, &pc))
        return from.if_unreadable;
    /* Hand-made threads and fibers end their stacks with a null return address. */
    if (!pc)
        return rule.kind == UNWIND_FRAME_POINTER || from.pc_at ? UNWIND_NO_UNWIND_INFO
                                                               : UNWIND_NULL_RETURN;

    *state = (struct unwind_state){.pc = pc, .sp = cfa, .fp = fp, .after_call = !from.pc_at};
    return UNWIND_CONTINUE;
}

/*
 * Turns `state` into the caller's, or returns why the walk ends. The cases only compute addresses,
 * so that the BPF program has few copies of the inlined reads.
 */
UNWIND_INLINE enum unwind_stop unwind_step(struct unwind_state *state, union unwind_rule rule,
                                           struct unwind_memory *memory)
{
    uint64_t cfa = state->sp + rule.cfa_offset;
    struct unwind_sources from = {.if_unreadable = UNWIND_UNREADABLE_STACK};

    switch (rule.kind) {
    case UNWIND_SP:
        break;
    case UNWIND_FP:
        cfa = state->fp + rule.cfa_offset;
        break;
    case UNWIND_SP_INDIRECT:
        from.cfa_at = cfa;
        break;
    case UNWIND_PARENT_STACK:
        if (!unwind_read(memory, cfa, &from.cfa_at) || !from.cfa_at)
            return UNWIND_UNREADABLE_STACK;
        break;
    case UNWIND_FP_INDIRECT:
        from.cfa_at = state->fp + rule.cfa_offset;
        from.fp_at = state->fp;
        break;
    case UNWIND_PLT:
        cfa += state->pc % 16 >= rule.extra ? 8 : 0;
        break;
    case UNWIND_FRAME_POINTER:
        if (state->fp < state->sp || state->fp % 8)
            return UNWIND_NO_UNWIND_INFO;
        cfa = state->fp + 16;
        from = (struct unwind_sources){.fp_at = state->fp, .if_unreadable = UNWIND_NO_UNWIND_INFO};
        break;
    case UNWIND_SIGNAL:
        from.cfa_at = state->sp + UNWIND_SIGNAL_SP_AT;
        from.fp_at = state->sp + UNWIND_SIGNAL_FP_AT;
        from.pc_at = state->sp + UNWIND_SIGNAL_PC_AT;
        break;
    case UNWIND_INJECTED:
        from.pc_at = cfa - 8;
        break;
    case UNWIND_GOROUTINE:
        if (!unwind_goroutine_sp(memory, cfa + 8, cfa, &cfa))
            return UNWIND_UNREADABLE_STACK;
        cfa += rule.extra;
        break;
    case UNWIND_SYSTEM_STACK:
        return unwind_resume_goroutine(state, rule, memory);
    default:
        return unwind_stop_without_step(rule);
    }
    return unwind_read_caller(state, rule, memory, cfa, from);
}
