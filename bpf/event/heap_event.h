/* What a heap sample reports. For BPF and user space. */
#pragma once

enum heap_event {
    HEAP_NONE,
    /* With a stack: */
    HEAP_ALLOCATED,
    HEAP_ALLOCATED_INSIDE, /* the stack ends in the allocator's function, not in its caller */
    HEAP_MAPPED,
    /* Without: */
    HEAP_FREED,
    HEAP_UNMAPPED,
    HEAP_SET_ASIDE, /* a realloc() of the block has begun, and may free it */
    HEAP_RESTORED,  /* that realloc() failed, so the block is still live */
};
