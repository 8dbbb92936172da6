/* The wrappers of malloc() and its kin, which report allocations and frees to hotwick. */
#pragma once

#include "preload/next.h"

#pragma GCC visibility push(hidden)
/* libc's own allocator functions, for when another allocator hides them, and their wrappers. */
extern struct definition allocators_in_libc[WRAPPED_C_ALLOCATOR_COUNT];
extern void *const allocators_libc_wrappers[WRAPPED_C_ALLOCATOR_COUNT];

/* For a forked child. With its parent's random numbers, it would pick the same blocks. */
void allocators_reseed(void);
#pragma GCC visibility pop
