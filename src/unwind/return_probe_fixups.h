/* The return addresses that return probes have swapped for the kernel's trampoline. */
#pragma once

#include "unwind/rule.h"

enum {
    UNWIND_MAX_DETOURS = 8
};

struct unwind_detours {
    uint64_t count;
    uint64_t trampoline;
    uint64_t is_after_breakpoint; /* the thread is in the kernel, and its pc follows one */
    struct unwind_detour {
        uint64_t sp; /* as the probed function began */
        uint64_t return_address;
    } list[UNWIND_MAX_DETOURS];
};

/* After a step that has found the trampoline as the return address. */
UNWIND_INLINE void unwind_detour_undo(const struct unwind_detours *detours,
                                      struct unwind_state *state)
{
    uint64_t pushed = UNWIND_HAS_LINK_REGISTER ? 0 : sizeof(state->pc);
    for (uint64_t i = 0; i < UNWIND_MAX_DETOURS && i < detours->count; i++) {
        if (detours->list[i].sp == state->sp - pushed) {
            state->pc = detours->list[i].return_address;
            break;
        }
    }
}
