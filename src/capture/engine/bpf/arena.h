/*
 * Hands out the memory in which BPF finds unwind pages and mapping tables. When it is full, its
 * oldest quarter is emptied. What was there and is still in use costs one slow sample to come back.
 */
#pragma once

#include "base/vector.h"
#include "capture/kernel/bpf_program.h"

enum {
    ARENA_PARTS = 4
};

struct arena {
    struct bpf_programs *programs;
    bool is_sparse; /* at a low rate, unwind pages are not built ahead */
    size_t part;
    size_t used;                           /* of the current part */
    VECTOR(uint32_t *) slots[ARENA_PARTS]; /* those that may point into each part */
};

void arena_init(struct arena *arena, struct bpf_programs *programs);
void arena_deinit(struct arena *arena);

/* `size` is a multiple of 8, and at most 60 kB. BPF sees the block after arena_publish(). */
void *arena_allocate(struct arena *arena, size_t size);
/* Makes `slot`, an entry of a table in the shared map, point to the block. */
void arena_publish(struct arena *arena, uint32_t *slot, const void *block);
/* The block that a slot points to. An empty slot points to zeros. */
const void *arena_block(const struct arena *arena, const uint32_t *slot);
