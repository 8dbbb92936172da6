/*
 * The steps that only Go's runtime needs on arm64. Part of unwind/aarch64.h.
 *
 * Each finds the bottom of a Go frame of `cfa_offset` bytes. The return address is there, and the
 * caller's fp a word below.
 */
#pragma once

#include "unwind/goroutine.h"

enum {
    /* In UNWIND_GOROUTINE's `extra`: an ordinary frame, too large for unwind_rule_of(). */
    UNWIND_GO_FRAME_AT_SP = 1,
    /* Above an injected call's frame, the signal handler keeps the interrupted lr. */
    UNWIND_GO_INJECTED_BYTES = 16,
    UNWIND_GO_CALL_BYTES = 4,
};

/*
 * Finds the goroutine that the thread runs, m.curg. The rule's `slot` is its offset in m, in words.
 */
UNWIND_INLINE bool unwind_go_running(struct unwind_memory *memory, union unwind_rule rule,
                                     uint64_t *goroutine)
{
    /* C code may have put anything into the register, but m begins with a g that leads back. */
    uint64_t thread;
    uint64_t same;
    return unwind_read(memory, unwind_thread_pointer(memory) + UNWIND_GOROUTINE_THREAD_AT,
                       &thread) &&
           unwind_read(memory, thread, &same) &&
           unwind_read(memory, same + UNWIND_GOROUTINE_THREAD_AT, &same) && same == thread &&
           unwind_read(memory, thread + (int64_t)rule.slot * UNWIND_WORD, goroutine);
}

/* For UNWIND_INJECTED, UNWIND_GOROUTINE and UNWIND_SYSTEM_STACK. */
UNWIND_INLINE enum unwind_stop unwind_go_step(struct unwind_state *state, union unwind_rule rule,
                                              struct unwind_memory *memory)
{
    uint64_t frame = state->sp;
    uint64_t goroutine = 0;
    if (rule.kind == UNWIND_SYSTEM_STACK) {
        if (!unwind_go_running(memory, rule, &goroutine))
            return UNWIND_UNREADABLE_STACK;
        /* The goroutine was preempted, and this is the scheduler now. */
        if (!goroutine)
            return UNWIND_COMPLETE;
        if (!unwind_read(memory, goroutine + UNWIND_GOROUTINE_SAVED_SP_AT, &frame))
            return UNWIND_UNREADABLE_STACK;
    } else if (state->sp_is_bound) {
        return UNWIND_NO_UNWIND_INFO;
    } else if (rule.kind == UNWIND_GOROUTINE && rule.extra != UNWIND_GO_FRAME_AT_SP &&
               !unwind_goroutine_sp(memory, frame, frame + UNWIND_WORD, &frame)) {
        return UNWIND_UNREADABLE_STACK;
    }

    struct unwind_state caller = {.pc = state->lr, .sp = frame + rule.cfa_offset, .fp = state->fp};
    uint64_t pc_at = rule.cfa_offset ? frame : 0;
    uint64_t lr_at = 0;
    bool grows_stack = rule.kind == UNWIND_SYSTEM_STACK && rule.extra;
    if (grows_stack) {
        /* A prologue called morestack before it saved lr. `extra` counts the words to that in g. */
        pc_at = goroutine + UNWIND_GOROUTINE_SAVED_SP_AT + UNWIND_WORD;
        lr_at = goroutine + (uint64_t)rule.extra * UNWIND_WORD;
    } else if (rule.kind == UNWIND_INJECTED) {
        lr_at = caller.sp;
        caller.sp += UNWIND_GO_INJECTED_BYTES;
    }

    if ((pc_at ? !unwind_read(memory, pc_at, &caller.pc) : state->after_call || !lr_at) ||
        (lr_at && !unwind_read(memory, lr_at, &caller.lr)))
        return UNWIND_UNREADABLE_STACK;
    /* Few rules need it, and perf's copy lacks the innermost one. */
    if (pc_at)
        unwind_read(memory, grows_stack ? lr_at + UNWIND_WORD : frame - UNWIND_WORD, &caller.fp);

    caller.pc -= grows_stack ? UNWIND_GO_CALL_BYTES : 0;
    caller.after_call = !lr_at;
    *state = caller;
    return UNWIND_CONTINUE;
}
