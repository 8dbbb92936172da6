#include "capture/engine/bpf/arena.h"

/* Position 0 stays zero, so it matches no page and no process. */
enum {
    EMPTY_BLOCK_BYTES = 64
};

void arena_init(struct arena *arena, struct bpf_programs *programs)
{
    *arena = (struct arena){.programs = programs, .used = EMPTY_BLOCK_BYTES};
}

void arena_deinit(struct arena *arena)
{
    for (size_t part = 0; part < ARENA_PARTS; part++)
        vector_deinit(&arena->slots[part]);
}

static size_t part_bytes(const struct arena *arena)
{
    return arena->programs->arena_bytes / ARENA_PARTS;
}

static void start_next_part(struct arena *arena)
{
    arena->part = (arena->part + 1) % ARENA_PARTS;
    arena->used = EMPTY_BLOCK_BYTES;
    if (!arena->slots[arena->part].count)
        return;

    vector_for_each (slot, &arena->slots[arena->part]) {
        if (**slot / part_bytes(arena) == arena->part)
            __atomic_store_n(*slot, 0, __ATOMIC_RELAXED);
    }
    arena->slots[arena->part].count = 0;

    /* A program that still has an old slot's value has read the generation before this. */
    __atomic_add_fetch(&arena->programs->shared->arena_generation, 1, __ATOMIC_SEQ_CST);
    /* On arm64, plain stores that follow could otherwise be seen first. */
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

void *arena_allocate(struct arena *arena, size_t size)
{
    if (arena->used + size > part_bytes(arena))
        start_next_part(arena);

    uint8_t *block = arena->programs->arena + arena->part * part_bytes(arena) + arena->used;
    arena->used += size;
    return block;
}

void arena_publish(struct arena *arena, uint32_t *slot, const void *block)
{
    vector_push(&arena->slots[arena->part], slot);
    __atomic_store_n(slot, (const uint8_t *)block - arena->programs->arena, __ATOMIC_RELEASE);
}

const void *arena_block(const struct arena *arena, const uint32_t *slot)
{
    return arena->programs->arena + (*slot & arena->programs->settings.arena_mask);
}
