/* Tests on random values. HOTWICK_TEST_SEED=N gives them other values than the usual ones. */
#pragma once

#include <inttypes.h>

#include "tests/unit/random.h"
#include "tests/unit/unit.h"

static inline uint64_t property_seed(void)
{
    uint64_t seed = strtoull(getenv("HOTWICK_TEST_SEED") ?: "1", NULL, 0);
    print_message("HOTWICK_TEST_SEED=%" PRIu64 "\n", seed);
    return seed;
}

static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
    return random_next(seed) % limit;
}

/* Below 2^bits. Every length is as likely, and so are the values on both sides of a power of 2. */
static inline uint64_t random_bits(uint64_t *seed, unsigned bits)
{
    uint64_t most = UINT64_MAX >> (64 - 1 - random_below(seed, bits));
    uint64_t any = random_next(seed) & most;
    return (uint64_t[]){most, most / 2 + 1, any, any}[random_below(seed, 4)];
}
