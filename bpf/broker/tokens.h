/*
 * Hides kernel addresses from the broker's client. Each address in a kernel stack is replaced by a
 * token, which numbers the addresses in the order first seen.
 */
#pragma once

#include "bpf/maps.h"

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, BPF_MAX_TOKENS);
    __type(key, uint64_t);
    __type(value, uint64_t);
} tokens SEC(".maps");

/*
 * The address of each token, by number. Entry 0 counts the numbers given out. When the map is full,
 * every new address gets the number 0.
 */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, BPF_MAX_TOKENS);
    __type(key, uint32_t);
    __type(value, uint64_t);
} token_addresses SEC(".maps");

GLOBAL uint64_t tokens_number_of(uint64_t address)
{
    const uint64_t *known = bpf_map_lookup_elem(&tokens, &address);
    if (known)
        return *known;

    uint64_t *count = only_value(&token_addresses);
    if (!count || *count >= BPF_MAX_TOKENS)
        return 0;
    uint64_t number = __sync_fetch_and_add(count, 1) + 1;
    uint64_t *entry = bpf_map_lookup_elem(&token_addresses, &(uint32_t){number});
    if (!entry)
        return 0;
    *entry = address;
    bpf_map_update_elem(&tokens, &address, &number, BPF_NOEXIST);
    return number;
}

static long tokens_loop(uint32_t index, struct loop *loop)
{
    uint64_t at = index;
    OPAQUE(at);
    if (at >= BPF_MAX_KERNEL_FRAMES)
        return 1;
    loop->scratch->frames[at] = bpf_token(tokens_number_of(loop->scratch->frames[at]));
    return 0;
}

GLOBAL int tokens_replace_frames(struct scratch *scratch)
{
    if (scratch &&
        bpf_loop(scratch->sample.kernel_count, tokens_loop, &(struct loop){scratch}, 0) < 0)
        scratch->sample.kernel_count = 0;
    return 0;
}
