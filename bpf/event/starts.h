/*
 * Wakes user space when a process execs a program with the name of an interpreter seen before. Its
 * interpreted frames can be walked only once user space has seen its mappings, and the next poll
 * could come late.
 */
#pragma once

#include "bpf/event/hit.h"

UNWIND_INLINE void starts_announce(void)
{
    struct bpf_shared *state = only_value(&shared);
    uint64_t name[2] = {0};
    if (!state || !hit_is_targets() || bpf_get_current_comm(name, sizeof(name)))
        return;
    uint64_t bit = bpf_hash(name[0], BPF_RUNTIME_NAME_BITS);
    if (!(state->runtime_names[bit / 8] >> bit % 8 & 1))
        return;

    state->runtime_is_starting = true;
    void *nothing = bpf_ringbuf_reserve(&ring, sizeof(struct bpf_record), 0);
    if (nothing)
        bpf_ringbuf_discard(nothing, BPF_RB_FORCE_WAKEUP);
}
