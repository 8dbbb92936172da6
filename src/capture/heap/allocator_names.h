/* The allocators' functions, by name. */
#pragma once

#include "bpf/event/allocator.h"
#include "object/probe/symbols.h"

struct allocator_function {
    const char *name; /* without a prefix */
    uint8_t families; /* the prefixes that it may have, as bits */
    union allocator_call call;
};

/* Not 0 if an allocator's function has this name. Of two names, the lower tag is the commoner. */
uint32_t allocator_tag(struct bytes name);
const struct allocator_function *allocator_function(uint32_t tag);

/* Takes out the symbols that have such a name only by chance. */
void allocator_symbols_sift(probe_symbol_list *symbols);

static inline bool allocator_gives_block(uint8_t action)
{
    return action <= ALLOCATOR_REALLOCATE || action == ALLOCATOR_NEW;
}

static inline bool allocator_is_mapping(uint8_t action)
{
    return action >= ALLOCATOR_MAP && action <= ALLOCATOR_REMAP;
}
