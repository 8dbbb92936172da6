/*
 * Return-probe fixups: the true return addresses that uretprobes have replaced with the address of
 * the kernel's trampoline, innermost first.
 */
#pragma once

#include "unwind/rule.h"

enum {
    UNWIND_MAX_FIXUPS = 8
};

struct unwind_fixups {
    uint64_t count;
    uint64_t trampoline;
    uint64_t is_after_breakpoint; /* sampled in the kernel, with the pc just past a breakpoint */
    struct unwind_fixup {
        uint64_t sp; /* as the probed function began */
        uint64_t return_address;
    } list[UNWIND_MAX_FIXUPS];
};

/* Restores the true pc after a step that found the trampoline as the return address. */
UNWIND_INLINE void unwind_fixups_apply(const struct unwind_fixups *fixups,
                                       struct unwind_state *state)
{
    uint64_t pushed = UNWIND_HAS_LINK_REGISTER ? 0 : sizeof(state->pc);
    for (uint64_t i = 0; i < UNWIND_MAX_FIXUPS && i < fixups->count; i++) {
        if (fixups->list[i].sp == state->sp - pushed) {
            state->pc = fixups->list[i].return_address;
            break;
        }
    }
}
