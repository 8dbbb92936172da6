/* A whole stack, in user space. No I/O and no allocation, so a test can replay any stack. */
#pragma once

#include "unwind/row.h"

/* A frame whose rule is of the kind UNWIND_RUNTIME. */
struct unwind_frame {
    union unwind_rule rule;
    size_t depth; /* its index in the stack */
    const struct unwind_registers *registers;
    struct unwind_memory *memory;
};

/* How the walk learns about the code at an address. */
struct unwind_code {
    void *context;
    /*
     * Returns UNWIND_CONTINUE if it has the rule, and UNWIND_UNKNOWN_MAPPING if no code is there.
     * Otherwise `*rule` is a guess, and the result is the reason to give if the guess fails.
     */
    enum unwind_stop (*find_rule)(void *context, const struct unwind_state *state,
                                  union unwind_rule *rule);
    bool (*find_row)(void *context, uint64_t address, struct unwind_row *row);
    /*
     * Finds the frame's caller; without it, such a rule ends the walk. If it returns
     * UNWIND_NEEDS_USER_SPACE, the walk starts again, and tracks every register that it can.
     */
    enum unwind_stop (*step)(void *context, const struct unwind_frame *frame,
                             struct unwind_state *caller);
};

/* Innermost first. */
struct unwind_stack {
    size_t count;
    uint64_t addresses[UNWIND_MAX_FRAMES]; /* as unwind_frame_address() gives them */
    uint64_t stack_pointers[UNWIND_MAX_FRAMES];
};

/* Appends to `stack`, and returns UNWIND_COMPLETE or why it stopped short. */
enum unwind_stop unwind_walk(const struct unwind_registers *registers, struct unwind_memory *memory,
                             const struct unwind_code *code, struct unwind_stack *stack);

/* The reason as recordings spell it; "" for UNWIND_COMPLETE. */
const char *unwind_stop_name(enum unwind_stop stop);
