#include "capture/stack/remote_stack.h"

#include <ucontext.h>

enum {
    MAX_STACK_BYTES = 8 << 20,
    /* How much is read of a stack whose end is not known: a fiber's, or a goroutine's. */
    BLIND_BYTES = 64 << 10,
    RED_ZONE_BYTES = 128,
    CONTEXT_SP_AT = UNWIND_SIGNAL_SP_AT - UNWIND_SIGNAL_CONTEXT_AT,
};

void remote_stack_deinit(struct remote_stack *stack)
{
    for (size_t i = 0; i < REMOTE_STACK_REGIONS; i++)
        buffer_deinit(&stack->copies[i]);
}

static bool is_on_signal_stack(const struct sleeper *sleeper, uint64_t sp)
{
    return sp - sleeper->signal_stack < sleeper->signal_stack_size;
}

/* Both glibc and musl put a thread's control block at the top of its stack. */
static size_t size_above(const struct sleeper *sleeper, uint64_t sp)
{
    if (is_on_signal_stack(sleeper, sp))
        return MIN(sleeper->signal_stack + sleeper->signal_stack_size - sp, MAX_STACK_BYTES);

    uint64_t size = MIN(sleeper->main_stack_top - sp, sleeper->thread_pointer - sp);
    return size <= MAX_STACK_BYTES ? size + sizeof(uint64_t) : BLIND_BYTES;
}

static struct unwind_region copy_from(struct buffer *copy, struct remote_memory *memory,
                                      const struct sleeper *sleeper, uint64_t sp)
{
    size_t size = size_above(sleeper, sp);
    uint8_t *data = buffer_reserve(copy, RED_ZONE_BYTES + size);

    /* A leaf function may keep what its rule needs below sp. */
    size_t copied = remote_memory_copy(memory, sp - RED_ZONE_BYTES, data, RED_ZONE_BYTES + size);
    if (copied)
        return (struct unwind_region){sp - RED_ZONE_BYTES, data, copied};
    return (struct unwind_region){sp, data, remote_memory_copy(memory, sp, data, size)};
}

/* The outermost signal frame names the signal stack, and has the interrupted sp. 0 if not found. */
static uint64_t interrupted_sp(const struct unwind_region *region, const struct sleeper *sleeper)
{
    struct unwind_memory memory = {.regions = region, .region_count = 1};
    uint64_t end = (region->address + region->size) & ~(sizeof(uint64_t) - 1);
    for (uint64_t at = end; at > region->address; at -= sizeof(uint64_t)) {
        uint64_t start;
        uint64_t size;
        uint64_t sp;
        if (unwind_read(&memory, at + offsetof(ucontext_t, uc_stack.ss_sp), &start) &&
            unwind_read(&memory, at + offsetof(ucontext_t, uc_stack.ss_size), &size) &&
            unwind_read(&memory, at + CONTEXT_SP_AT, &sp) && start == sleeper->signal_stack &&
            size == sleeper->signal_stack_size)
            return sp;
    }
    return 0;
}

struct unwind_memory remote_stack_copy(struct remote_stack *stack, struct remote_memory *memory,
                                       const struct sleeper *sleeper, uint64_t sp)
{
    stack->regions[0] = copy_from(&stack->copies[0], memory, sleeper, sp);
    uint64_t outer_sp =
        is_on_signal_stack(sleeper, sp) ? interrupted_sp(&stack->regions[0], sleeper) : 0;
    if (outer_sp)
        stack->regions[1] = copy_from(&stack->copies[1], memory, sleeper, outer_sp);
    return (struct unwind_memory){.regions = stack->regions, .region_count = outer_sp ? 2 : 1};
}
