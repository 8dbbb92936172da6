/* A copy of a sleeping thread's stack, for the unwinder in user space. All zeros is empty. */
#pragma once

#include "base/buffer.h"
#include "bpf/event/sleeper.h"
#include "capture/stack/remote_memory.h"
#include "unwind/snapshot.h"

enum {
    REMOTE_STACK_REGIONS = 2 /* a signal handler's, and the one that it interrupted */
};

struct remote_stack {
    struct buffer copies[REMOTE_STACK_REGIONS];
    struct unwind_region regions[REMOTE_STACK_REGIONS];
};

void remote_stack_deinit(struct remote_stack *stack);

/* The result is valid until the next call. */
struct unwind_memory remote_stack_copy(struct remote_stack *stack, struct remote_memory *memory,
                                       const struct sleeper *sleeper, uint64_t sp);
