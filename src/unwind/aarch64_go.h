/* The steps that only Go's runtime needs on arm64. Part of unwind/aarch64.h. */
#pragma once

/* For UNWIND_INJECTED, UNWIND_GOROUTINE and UNWIND_SYSTEM_STACK. */
UNWIND_INLINE enum unwind_stop unwind_go_step(struct unwind_state *state, union unwind_rule rule,
                                              struct unwind_memory *memory)
{
    (void)state;
    (void)rule;
    (void)memory;
    return UNWIND_NO_UNWIND_INFO;
}
