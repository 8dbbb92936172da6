/*
 * One step up an arm64 stack. For BPF and user space; include unwind/arch.h instead of this.
 *
 * A call leaves the return address in lr, and the callee saves it where it likes, or not at all.
 * So rules of the kinds UNWIND_SP and UNWIND_FP name two slots: make them with unwind_rule_of().
 */
#pragma once

enum {
    UNWIND_REGISTER_FP = 29,
    UNWIND_REGISTER_LR = 30,
    UNWIND_REGISTER_SP = 31,
    UNWIND_REGISTER_PC = 32,
    UNWIND_REGISTER_COUNT = 33,

    /* In the kernel's frame, at the signal trampoline's sp. The registers are in DWARF's order. */
    UNWIND_SIGNAL_CONTEXT_AT = 128,
    UNWIND_SIGNAL_REGISTERS_AT = 312,
    UNWIND_SIGNAL_FP_AT = 544,
    UNWIND_SIGNAL_LR_AT = 552,
    UNWIND_SIGNAL_SP_AT = 560,
    UNWIND_SIGNAL_PC_AT = 568,

    UNWIND_WORD = 8,
    /* `extra` is the distance in words from lr's slot to fp's, or this if only fp is saved. */
    UNWIND_SAVES_ONLY_FP = 0x80,
    /* A register that lies further from sp than this is not taken for a frame pointer. */
    UNWIND_MAX_GUESSED_FRAME = 1 << 20,
};

/* Drops pointer authentication's signature from the high bits. bpf/aarch64.h has BPF's way. */
#ifndef __bpf__
UNWIND_INLINE uint64_t unwind_return_address(uint64_t word)
{
    /* The CPU knows which bits those are. One that cannot sign skips this instruction. */
    register uint64_t lr __asm__("x30") = word;
    __asm__("hint #7 // xpaclri" : "+r"(lr));
    return lr;
}
#endif

/* The offsets count from the CFA; 0 says that the value is still in its register. */
UNWIND_INLINE union unwind_rule unwind_rule_of(enum unwind_rule_kind kind, int64_t cfa_offset,
                                               int64_t fp_offset, int64_t lr_offset)
{
    int64_t slot = (lr_offset ? lr_offset : fp_offset) / UNWIND_WORD;
    int64_t gap = fp_offset ? fp_offset / UNWIND_WORD - slot : 0;
    if (cfa_offset != (int32_t)cfa_offset || (fp_offset | lr_offset) % UNWIND_WORD ||
        slot != (int16_t)slot || gap < -INT8_MAX || gap > INT8_MAX ||
        (fp_offset && fp_offset == lr_offset))
        return (union unwind_rule){.kind = UNWIND_COMPLEX};

    return (union unwind_rule){.kind = kind,
                               .cfa_offset = (int32_t)cfa_offset,
                               .slot = (int16_t)slot,
                               .extra =
                                   fp_offset && !lr_offset ? UNWIND_SAVES_ONLY_FP : (uint8_t)gap};
}

UNWIND_INLINE bool unwind_rule_saves_fp(union unwind_rule rule)
{
    return rule.extra;
}

UNWIND_INLINE int64_t unwind_rule_lr_offset(union unwind_rule rule)
{
    return rule.extra == UNWIND_SAVES_ONLY_FP ? 0 : (int64_t)rule.slot * UNWIND_WORD;
}

UNWIND_INLINE int64_t unwind_rule_fp_offset(union unwind_rule rule)
{
    int64_t gap = rule.extra == UNWIND_SAVES_ONLY_FP ? 0 : (int8_t)rule.extra;
    return rule.extra ? (rule.slot + gap) * UNWIND_WORD : 0;
}

/*
 * Changes no rule. A frame record does not give the caller's sp, so UNWIND_FRAME_POINTER has no
 * equivalent UNWIND_FP rule here.
 */
UNWIND_INLINE union unwind_rule
unwind_plain_form(__attribute__((unused)) const struct unwind_state *state, union unwind_rule rule)
{
    return rule;
}

/* Whether the step only reads the two words at unwind_plain_places(), as nearly all do. */
UNWIND_INLINE bool unwind_step_is_plain(const struct unwind_state *state, union unwind_rule rule)
{
    return (rule.kind == UNWIND_SP || rule.kind == UNWIND_FP) && unwind_rule_lr_offset(rule) &&
           !state->sp_is_bound;
}

UNWIND_INLINE struct unwind_places unwind_plain_places(const struct unwind_state *state,
                                                       union unwind_rule rule)
{
    uint64_t cfa = (rule.kind == UNWIND_FP ? state->fp : state->sp) + rule.cfa_offset;
    uint64_t slot = cfa + (int64_t)rule.slot * UNWIND_WORD;
    return (struct unwind_places){
        .sp = cfa, .pc_at = slot, .fp_at = slot + (int64_t)(int8_t)rule.extra * UNWIND_WORD};
}

#include "unwind/aarch64_go.h"

UNWIND_INLINE enum unwind_stop unwind_leave_signal_frame(struct unwind_state *state,
                                                         struct unwind_memory *memory)
{
    if (state->sp_is_bound)
        return UNWIND_NO_UNWIND_INFO;

    struct unwind_state saved = {0};
    if (!unwind_read(memory, state->sp + UNWIND_SIGNAL_FP_AT, &saved.fp) ||
        !unwind_read(memory, state->sp + UNWIND_SIGNAL_LR_AT, &saved.lr) ||
        !unwind_read(memory, state->sp + UNWIND_SIGNAL_SP_AT, &saved.sp) ||
        !unwind_read(memory, state->sp + UNWIND_SIGNAL_PC_AT, &saved.pc))
        return UNWIND_UNREADABLE_STACK;
    if (!saved.pc)
        return UNWIND_NO_UNWIND_INFO;
    *state = saved;
    return UNWIND_CONTINUE;
}

/* A frame record, at which fp points, is the caller's fp and then the return address. */
UNWIND_INLINE bool unwind_may_have_record(const struct unwind_state *state)
{
    return state->fp >= state->sp && state->fp % UNWIND_WORD == 0;
}

/* Computes the CFA of an UNWIND_SP or UNWIND_FP rule. False if it cannot be known. */
UNWIND_INLINE bool unwind_find_cfa(const struct unwind_state *state, union unwind_rule rule,
                                   uint64_t *cfa)
{
    *cfa = (rule.kind == UNWIND_FP ? state->fp : state->sp) + rule.cfa_offset;
    if (!state->sp_is_bound || rule.kind == UNWIND_FP)
        return true;

    /* The rule says where in the frame the record is, and fp where on the stack. */
    uint64_t least = *cfa;
    *cfa = state->fp - unwind_rule_fp_offset(rule);
    return (int8_t)rule.extra == -1 && *cfa - least <= UNWIND_MAX_GUESSED_FRAME;
}

/*
 * Replaces the register in `*value` with its saved value, if it has a slot. An interrupted frame's
 * slot below sp may be unreadable, as in perf's copy; the register has then been restored already.
 */
UNWIND_INLINE bool unwind_restore(const struct unwind_state *state, struct unwind_memory *memory,
                                  uint64_t cfa, int64_t offset, uint64_t *value)
{
    return !offset || unwind_read(memory, cfa + offset, value) ||
           (cfa + offset < state->sp && !state->after_call);
}

/* Turns `state` into the caller's, or returns why the walk ends. */
UNWIND_INLINE enum unwind_stop unwind_step(struct unwind_state *state, union unwind_rule rule,
                                           struct unwind_memory *memory)
{
    uint64_t cfa;
    bool is_guess = rule.kind == UNWIND_FRAME_POINTER;
    enum unwind_stop failure = is_guess ? UNWIND_NO_UNWIND_INFO : UNWIND_UNREADABLE_STACK;

    switch (rule.kind) {
    case UNWIND_FRAME_POINTER:
        if (!unwind_may_have_record(state))
            return failure;
        rule = unwind_rule_of(UNWIND_FP, 16, -16, -8);
        __attribute__((fallthrough));
    case UNWIND_SP:
    case UNWIND_FP:
        if (!unwind_find_cfa(state, rule, &cfa))
            return UNWIND_NO_UNWIND_INFO;
        break;
    case UNWIND_SIGNAL:
        return unwind_leave_signal_frame(state, memory);
    case UNWIND_INJECTED:
    case UNWIND_GOROUTINE:
    case UNWIND_SYSTEM_STACK:
        return unwind_go_step(state, rule, memory);
    default:
        return unwind_stop_without_step(rule);
    }

    uint64_t fp = state->fp;
    uint64_t pc = state->lr;
    int64_t lr_offset = unwind_rule_lr_offset(rule);
    if (!lr_offset && state->after_call)
        return UNWIND_BAD_UNWIND_INFO;
    /* Go keeps fp just below each frame, so out of a copy's reach, and again in the next. */
    int64_t fp_offset = unwind_rule_fp_offset(rule);
    if ((!unwind_restore(state, memory, cfa, fp_offset, &fp) &&
         cfa + fp_offset != state->sp - UNWIND_WORD) ||
        !unwind_restore(state, memory, cfa, lr_offset, &pc))
        return failure;

    /* Hand-made threads and fibers end their stacks with a null return address. /proc omits lr. */
    pc = unwind_return_address(pc);
    if (!pc)
        return is_guess || !lr_offset ? UNWIND_NO_UNWIND_INFO : UNWIND_NULL_RETURN;

    /* gcc puts the record at the bottom of a frame and clang at the top, so it does not give sp. */
    *state = (struct unwind_state){
        .pc = pc, .sp = cfa, .fp = fp, .after_call = 1, .sp_is_bound = is_guess};
    return UNWIND_CONTINUE;
}
