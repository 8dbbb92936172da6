/* What Go's runtime keeps alike on all architectures. Include unwind/arch.h instead of this. */
#pragma once

/* In a goroutine's `g`. */
enum {
    UNWIND_GOROUTINE_STACK_TOP_AT = 8,
    UNWIND_GOROUTINE_THREAD_AT = 48,
    UNWIND_GOROUTINE_SAVED_SP_AT = 56, /* the saved pc follows */
};

/*
 * Finds the sp at which Go called C. Go has noted the goroutine, and a depth from the top of its
 * stack, which may move; or no goroutine, and sp itself.
 */
UNWIND_INLINE bool unwind_goroutine_sp(struct unwind_memory *memory, uint64_t goroutine_at,
                                       uint64_t depth_at, uint64_t *sp)
{
    uint64_t goroutine;
    uint64_t top;
    if (!unwind_read(memory, depth_at, sp) || !unwind_read(memory, goroutine_at, &goroutine))
        return false;
    if (!goroutine)
        return true;
    if (!unwind_read(memory, goroutine + UNWIND_GOROUTINE_STACK_TOP_AT, &top))
        return false;
    *sp = top - *sp;
    return true;
}
