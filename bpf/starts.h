/*
 * Wakes a reader that only polls when a program starts under a name that was an interpreter's
 * before. Its frames can be walked only once the host has seen its mappings.
 */
#pragma once

#include "bpf/hit.h"

UNWIND_INLINE void starts_announce(void)
{
    struct bpf_shared *state = only_value(&shared);
    uint64_t name[2] = {0};
    if (!state || !hit_is_targets() || bpf_get_current_comm(name, sizeof(name)) ||
        state->runtime_names[bpf_rule_slot(name[0], BPF_RUNTIME_NAME_BITS)] != name[0])
        return;

    state->runtime_is_starting = true;
    void *nothing = bpf_ringbuf_reserve(&ring, sizeof(struct bpf_record), 0);
    if (nothing)
        bpf_ringbuf_discard(nothing, BPF_RB_FORCE_WAKEUP);
}
