/* Poisson sampling by bytes: each byte is marked at random, and a block with a mark is reported. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* All zeros has not started. */
struct sampler {
    int64_t bytes_left; /* before the next marked one */
    uint64_t random;
};

__attribute__((cold)) void sampler_reach_mark(struct sampler *sampler, const void *block,
                                              size_t size);

/* A block counts for one byte more than it has, so that empty ones are sampled too. */
static inline void sampler_count(struct sampler *sampler, const void *block, size_t size)
{
    if (block && (sampler->bytes_left -= (int64_t)size + 1) < 0)
        sampler_reach_mark(sampler, block, size);
}
