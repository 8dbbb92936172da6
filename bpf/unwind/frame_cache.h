/*
 * The frame cache: the rules of the frames last unwound on this CPU, indexed by stack pointer. A
 * thread's outer frames seldom change, so most steps need neither the mapping table nor the unwind
 * pages. Reading those is most of a walk's cost in a program that keeps the CPU's caches cold.
 */
#pragma once

#include "bpf/unwind/window.h"
#include "unwind/arch.h"

enum {
    FRAME_CACHE_RUN = 24, /* steps in one call; each adds to the verifier's time */
    FRAME_CACHE_STACK_ALIGNMENT = 16
};

/* Sets the tag that ties entries to this version of this process's mapping table. */
UNWIND_INLINE void frame_cache_begin(struct scratch *scratch, const struct bpf_mapping_table *table)
{
    uint64_t process = table->identity.start_time ^ (uint64_t)table->identity.pid << 40;
    uint64_t tag = (process * BPF_HASH + scratch->frame_cache_epoch) * BPF_HASH;
    scratch->frame_cache_tag =
        (tag ^ tag >> 32 ^ (uint64_t)table->identity.exec_count << 32 ^ table->version) * BPF_HASH;
}

UNWIND_INLINE struct bpf_cached_rule *frame_cache_entry(struct scratch *scratch, uint64_t sp)
{
    return &scratch->frame_cache[sp / FRAME_CACHE_STACK_ALIGNMENT % FRAME_CACHE_SLOTS];
}

/* The current frame's rule; all zeros if it is not known. */
UNWIND_INLINE union unwind_rule frame_cache_rule(struct scratch *scratch, uint64_t address)
{
    const struct bpf_cached_rule *entry = frame_cache_entry(scratch, scratch->state.sp);
    uint64_t bits = entry->rule;
    return (union unwind_rule){
        .bits = (entry->check ^ bits ^ scratch->frame_cache_tag) == address ? bits : 0};
}

UNWIND_INLINE void frame_cache_note(struct scratch *scratch, uint64_t address,
                                    union unwind_rule rule)
{
    *frame_cache_entry(scratch, scratch->state.sp) =
        (struct bpf_cached_rule){address ^ scratch->frame_cache_tag ^ rule.bits, rule.bits};
}

/*
 * Unwinds one frame if its rule is cached and plain, and the window holds the words to read.
 * Otherwise returns false, and the frame is left to walk_frame().
 */
UNWIND_INLINE bool frame_cache_step(struct scratch *scratch)
{
    struct unwind_state *state = &scratch->state;
    uint64_t address = unwind_lookup_address(state);
    union unwind_rule rule = unwind_plain_form(state, frame_cache_rule(scratch, address));
    if (!unwind_step_is_plain(state, rule))
        return false;

    struct unwind_places places = unwind_plain_places(state, rule);
    uint64_t pc;
    uint64_t fp = state->fp;
    if (!window_read(&scratch->window, places.pc_at, &pc))
        return false;
    pc = unwind_return_address(pc);
    if (!pc || pc == scratch->fixups.trampoline ||
        (unwind_rule_saves_fp(rule) && !window_read(&scratch->window, places.fp_at, &fp)) ||
        !scratch_add_frame(scratch, address, address))
        return false;

    *state = (struct unwind_state){.pc = pc, .sp = places.sp, .fp = fp, .after_call = 1};
    scratch->sample.user_count++;
    return true;
}

GLOBAL int frame_cache_follow(struct scratch *scratch)
{
    for (int i = 0; scratch && i < FRAME_CACHE_RUN && frame_cache_step(scratch); i++)
        continue;
    return 0;
}
