#include "capture/stack/stack_cache.h"

void stack_cache_deinit(struct stack_cache *cache)
{
    for (size_t i = 0; i < STACK_CACHE_SLOTS; i++)
        vector_deinit(&cache->slots[i].frames);
}

struct cached_stack *stack_cache_match(struct stack_cache *cache, const struct thread *thread,
                                       const struct unwind_stack *stack)
{
    const struct process *process = thread->process;
    struct cached_stack *cached = &cache->slots[(uint32_t)thread->tid % STACK_CACHE_SLOTS];

    size_t shared = 0;
    if (cached->process_serial == process->serial &&
        cached->mappings_version == process->mappings.version) {
        size_t limit = MIN(cached->frames.count, stack->count);
        while (shared < limit &&
               cached->frames.items[shared].address == stack->addresses[stack->count - 1 - shared])
            shared++;
    }

    cached->process_serial = process->serial;
    cached->mappings_version = process->mappings.version;
    cached->frames.count = shared;
    return cached;
}
