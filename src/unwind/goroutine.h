/*
 * The parts of Go's runtime that are the same on all architectures. Include unwind/arch.h instead.
 */
#pragma once

/* In a goroutine's `g`. */
enum {
    UNWIND_GOROUTINE_STACK_TOP_AT = 8,
    UNWIND_GOROUTINE_THREAD_AT = 48,
    UNWIND_GOROUTINE_SAVED_SP_AT = 56, /* the saved pc follows */
};

/*
 * Finds the sp at which Go called C. Go saves two words at that call: the goroutine, and the depth
 * from the top of its stack, since that stack may move. If the goroutine is 0, the depth is the sp
 * itself.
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
