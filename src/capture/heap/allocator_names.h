/* The allocators' functions, by name. */
#pragma once

#include "bpf/event/allocator.h"
#include "object/probe/symbols.h"

struct allocator_function {
    const char *name; /* without a prefix */
    uint8_t families; /* the prefixes that it may have, as bits */
    union allocator_call call;
};

/*
 * A number for an allocator function's name, or 0 for any other name. Commoner names have lower
 * tags.
 */
uint32_t allocator_tag(struct bytes name);
const struct allocator_function *allocator_function(uint32_t tag);

/* Removes the symbols that are named like an allocator's function but are not one. */
void allocator_symbols_sift(probe_symbol_list *symbols);

static inline bool allocator_gives_block(uint8_t action)
{
    return action <= ALLOCATOR_REALLOCATE || action == ALLOCATOR_NEW;
}

static inline bool allocator_is_mapping(uint8_t action)
{
    return action >= ALLOCATOR_MAP && action <= ALLOCATOR_REMAP;
}
