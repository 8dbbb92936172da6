/*
 * Recent threads' last user stacks. A thread's next sample mostly shares its outer frames with the
 * last, and those need not be looked up in the mappings and the profile again.
 */
#pragma once

#include "process/processes.h"
#include "unwind/walk.h"

enum {
    STACK_CACHE_SLOTS = 64
};

struct cached_frame {
    uint64_t address;
    uint32_t frame;
    uint32_t stack; /* the profile's, up to and including this frame */
};

struct cached_stack {
    uint32_t process_serial;
    uint32_t mappings_version;
    /* The frames before the first of a runtime's. Only they have a valid `stack`. */
    size_t plain_count;
    VECTOR(struct cached_frame) frames; /* outermost first */
};

/* All zeros is empty. */
struct stack_cache {
    struct cached_stack slots[STACK_CACHE_SLOTS];
};

/* Leaves it empty. */
void stack_cache_deinit(struct stack_cache *cache);

/* The thread's entry, cut down to what it shares with `stack`. The caller appends the rest. */
struct cached_stack *stack_cache_match(struct stack_cache *cache, const struct thread *thread,
                                       const struct unwind_stack *stack);
