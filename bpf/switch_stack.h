/*
 * Threads go to sleep by the same few paths, and the kernel's unwinder takes longer than all the
 * rest of a switch's sample. A return address fixes the size of its frame, so a stack with the same
 * pc and depth, and the same return addresses in the same places, is the same stack. The unwinder
 * does not tell the places: every word that may be one of its frames has to stay as it was.
 */
#pragma once

#include "bpf/maps.h"

UNWIND_INLINE struct switch_stack *switch_stack_entry(struct switch_stacks *stacks)
{
    uint64_t slot = stacks->slot;
    OPAQUE(slot);
    return &stacks->known[slot % (1 << SWITCH_STACK_BITS)];
}

/* Copies the stack. If it is a known one, puts its frames into the sample and returns true. */
GLOBAL int switch_stack_recall(struct scratch *scratch, uint64_t pc, uint64_t sp)
{
    if (!scratch)
        return false;

    struct switch_stacks *stacks = &scratch->switch_stacks;
    const struct registers *top = (const void *)bpf_task_pt_regs(bpf_get_current_task_btf());
    stacks->top = (uint64_t)top; /* by way of memory, a pointer becomes a number */
    uint64_t size = READ_ONCE(stacks->top) - sp;
    stacks->words = 0;
    OPAQUE(size);
    if (size > sizeof(stacks->copy) || bpf_probe_read_kernel(stacks->copy, size, (const void *)sp))
        return false;

    stacks->pc = pc;
    stacks->words = size / sizeof(uint64_t);
    stacks->slot = bpf_rule_slot(size << 16 ^ registers_system_call(top), SWITCH_STACK_BITS);
    const struct switch_stack *known = switch_stack_entry(stacks);
    if (!known->words || known->words != stacks->words || known->pc != pc)
        return false;

    uint64_t difference = 0;
    for (int i = 0; i < SWITCH_STACK_WITNESSES && i < known->witness_count; i++)
        difference |= stacks->copy[known->witness_places[i]] ^ known->witness_values[i];
    if (difference)
        return false;

    __builtin_memcpy(scratch->frames, known->frames, sizeof(known->frames));
    scratch->sample.kernel_count = known->frame_count;
    return true;
}

UNWIND_INLINE uint64_t switch_stack_bit(uint64_t address)
{
    return (uint64_t)1 << bpf_rule_slot(address, 6);
}

/* Takes the word at `place` for a witness. False if there are too many. */
GLOBAL int switch_stack_witness(struct scratch *scratch, uint64_t place)
{
    if (!scratch)
        return false;

    struct switch_stacks *stacks = &scratch->switch_stacks;
    struct switch_stack *entry = switch_stack_entry(stacks);
    uint64_t word = stacks->copy[place % SWITCH_STACK_WORDS];
    bool is_frame = false;
    for (int i = 0; i < SWITCH_STACK_FRAMES && i < entry->frame_count && !is_frame; i++)
        is_frame = entry->frames[i] == word;
    if (!is_frame)
        return true;

    uint64_t index = entry->witness_count++;
    OPAQUE(index);
    if (index >= SWITCH_STACK_WITNESSES)
        return false;
    entry->witness_places[index] = place;
    entry->witness_values[index] = word;
    stacks->found += entry->frames[stacks->found % SWITCH_STACK_FRAMES] == word;
    return true;
}

/* After switch_stack_recall() has failed, and the kernel has put the frames into the sample. */
GLOBAL int switch_stack_learn(struct scratch *scratch)
{
    if (!scratch || !scratch->switch_stacks.words ||
        scratch->sample.kernel_count > SWITCH_STACK_FRAMES)
        return 0;

    struct switch_stacks *stacks = &scratch->switch_stacks;
    struct switch_stack *entry = switch_stack_entry(stacks);
    entry->pc = stacks->pc;
    entry->words = entry->witness_count = 0;
    entry->frame_count = scratch->sample.kernel_count;
    __builtin_memcpy(entry->frames, scratch->frames, sizeof(entry->frames));

    stacks->found = entry->frames[0] == entry->pc;
    stacks->filter = 0;
    for (int i = 0; i < SWITCH_STACK_FRAMES && i < entry->frame_count; i++)
        stacks->filter |= switch_stack_bit(entry->frames[i]);
    for (uint64_t place = 0; place < SWITCH_STACK_WORDS && place < stacks->words; place++) {
        if (stacks->filter & switch_stack_bit(stacks->copy[place]) &&
            !switch_stack_witness(scratch, place))
            return 0;
    }

    /* A frame that a tracer has replaced or signed is not there to be checked. */
    if (stacks->found >= entry->frame_count)
        entry->words = stacks->words;
    return 0;
}
