/*
 * A hash table in levels, each four times as large as the last, so that a few blocks touch a few
 * pages. An address goes into the first level whose bucket has room, and never moves. If none has,
 * its hash is marked for good, and every free with that hash is reported.
 */
#include "preload/blocks.h"

#include <stddef.h>

#define OVERFLOWED (1U << 31)

enum {
    LEVEL_COUNT = 3,
    FIRST_LEVEL_BITS = 9,
    BUCKET_SLOTS = 8,
    BUCKET_COUNT = (1 + 4 + 16) << FIRST_LEVEL_BITS,
};

atomic_uint blocks_filter[1 << BLOCKS_FILTER_BITS];
static _Atomic uintptr_t buckets[BUCKET_COUNT][BUCKET_SLOTS];

/* Finds a slot for the block that holds `from`, and puts `to` there. */
static bool replace(const void *block, uintptr_t from, uintptr_t to)
{
    size_t first = 0;
    for (unsigned level = 0; level < LEVEL_COUNT; level++) {
        unsigned bits = FIRST_LEVEL_BITS + 2 * level;
        _Atomic uintptr_t *bucket = buckets[first + blocks_hash(block, bits)];
        for (unsigned i = 0; i < BUCKET_SLOTS; i++) {
            if (bucket[i] == from &&
                atomic_compare_exchange_strong(&bucket[i], &(uintptr_t){from}, to))
                return true;
        }
        first += (size_t)1 << bits;
    }
    return false;
}

void blocks_add(const void *block)
{
    atomic_uint *count = &blocks_filter[blocks_hash(block, BLOCKS_FILTER_BITS)];
    if (replace(block, 0, (uintptr_t)block))
        (*count)++;
    else
        *count |= OVERFLOWED;
}

bool blocks_remove(const void *block)
{
    atomic_uint *count = &blocks_filter[blocks_hash(block, BLOCKS_FILTER_BITS)];
    if (!replace(block, (uintptr_t)block, 0))
        return *count & OVERFLOWED;
    (*count)--;
    return true;
}
