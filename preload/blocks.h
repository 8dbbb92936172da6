/*
 * The sampled blocks that are live, so that only their frees fire a marker. It takes no lock and
 * makes no system call, so any thread, signal handler, forked child or sandbox may use it.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    BLOCKS_FILTER_BITS = 15
};

/* How many live sampled blocks have each hash. */
extern __attribute__((visibility("hidden"))) atomic_uint blocks_filter[1 << BLOCKS_FILTER_BITS];

static inline uint64_t blocks_hash(const void *block, unsigned bits)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    return (uintptr_t)block * golden_ratio >> (64 - bits);
}

/* blocks_remove() is needed only if this is true. */
static inline bool blocks_may_hold(const void *block)
{
    return atomic_load_explicit(&blocks_filter[blocks_hash(block, BLOCKS_FILTER_BITS)],
                                memory_order_relaxed);
}

void blocks_add(const void *block);
/* False if the block is surely not among them. */
bool blocks_remove(const void *block);
