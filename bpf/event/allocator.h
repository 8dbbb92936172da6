/*
 * Says what an allocator's function does, and which argument is which. User space passes it to the
 * BPF program as the uprobe's attach cookie.
 */
#pragma once

#include <stdint.h>

enum allocator_action {
    ALLOCATOR_ALLOCATE,   /* returns the block, or NULL */
    ALLOCATOR_THROUGH,    /* returns 0, and the block through its argument `pointer` */
    ALLOCATOR_REALLOCATE, /* takes the block `pointer`, and returns it or another */
    ALLOCATOR_RESIZE,     /* xallocx: `pointer` stays; returns its real size, less than `size` on
                             failure */
    ALLOCATOR_FREE,       /* `pointer` */
    ALLOCATOR_NEW,        /* as ALLOCATE, but it may throw, so it must not get a return probe */
    ALLOCATOR_NEW_EXIT,   /* on a `ret` of a function that has exit probes */
    ALLOCATOR_MAP,        /* mmap */
    ALLOCATOR_UNMAP,      /* munmap */
    ALLOCATOR_REMAP,      /* mremap */
    ALLOCATOR_MARKER,     /* the preloaded library's: see marker_heap() */
    ALLOCATOR_EARLY_EXIT, /* on a jump from which the function runs straight to its `ret` */
};

enum {
    ALLOCATOR_NO_ARGUMENT = 0xff
};

enum allocator_condition {
    ALLOCATOR_ALWAYS,
    ALLOCATOR_IF_ZERO,
    ALLOCATOR_UNLESS_ZERO,
};

/*
 * `pointer`, `size` and `count` are numbers of arguments, from 0, or ALLOCATOR_NO_ARGUMENT. The
 * call asks for `size` bytes, times `count` if it has that argument.
 */
union allocator_call {
    struct {
        uint8_t action;
        uint8_t pointer;
        uint8_t size;
        uint8_t count;
        uint8_t has_exit_probes; /* uprobes on its exits replace the return probe */
    };
    /* For ALLOCATOR_EARLY_EXIT. */
    struct {
        uint8_t action;
        uint8_t result;      /* the word of struct pt_regs that holds it; no argument for NULL */
        uint8_t condition;   /* an enum allocator_condition */
        uint8_t frame_words; /* popped between the jump and the `ret` */
    } exit;
    uint64_t cookie;
};

/* Whether the function needs a return probe besides the one at its entry. */
static inline int allocator_needs_return(uint8_t action)
{
    return action <= ALLOCATOR_RESIZE || action == ALLOCATOR_MAP || action == ALLOCATOR_REMAP;
}
