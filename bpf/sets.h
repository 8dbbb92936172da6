/*
 * The shared tables are set-associative: a key's hash picks a set, and the key may lie in any of
 * the set's ways. With one place for each key, two busy processes or pages could evict each other
 * at every sample. Only a full set evicts, and at random, so the keys in use soon all have a place.
 */
#pragma once

#include "unwind/page.h"

enum {
    BPF_WAYS = 8
};

#define BPF_HASH UINT64_C(0x9e3779b97f4a7c15)

/* One cache line. A value of 0 marks a free way. */
struct bpf_set {
    uint32_t keys[BPF_WAYS];
    uint32_t values[BPF_WAYS];
};

/* An index below 2 to the power of `bits`. */
UNWIND_INLINE uint64_t bpf_hash(uint64_t key, unsigned bits)
{
    return key * BPF_HASH >> (64 - bits);
}

/*
 * The way that holds `key`, or an arbitrary one if none does. Sets change without locks, so the
 * caller must check in either case that the value leads to what it wanted. There are no branches
 * here, since each would double the paths that the verifier explores.
 */
UNWIND_INLINE uint64_t bpf_set_way(const struct bpf_set *set, uint32_t key)
{
    uint64_t way = 0;
    for (uint64_t i = 1; i < BPF_WAYS; i++)
        way |= unwind_if_at_most(set->keys[i] ^ key, 0, i);
    __asm__("" : "+r"(way));
    return way % BPF_WAYS;
}

UNWIND_INLINE uint32_t bpf_set_value(const struct bpf_set *set, uint32_t key)
{
    return *(const volatile uint32_t *)&set->values[bpf_set_way(set, key)];
}

/* The way to evict, as good as random if `seed` differs each time. */
UNWIND_INLINE uint64_t bpf_set_victim(uint64_t seed)
{
    seed *= BPF_HASH;
    return ((seed ^ seed >> 32) * BPF_HASH >> 32) % BPF_WAYS;
}
