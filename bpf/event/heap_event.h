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
    HEAP_SET_ASIDE, /* by a realloc() that has begun */
    HEAP_RESTORED,  /* by one that failed */
};
