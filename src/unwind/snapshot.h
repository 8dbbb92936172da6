/* What user space knows of an interrupted thread: its registers, and pieces of its stack. */
#pragma once

#include <stddef.h>
#include <string.h>

#include "unwind/arch.h"
#include "unwind/return_probe_fixups.h"

enum {
    UNWIND_I386_SP = 4,
    UNWIND_I386_PC = 8
};

/* By DWARF number. */
struct unwind_registers {
    uint64_t values[UNWIND_REGISTER_COUNT];
    uint64_t known;  /* a bit for each */
    bool after_call; /* this and the next are as in struct unwind_state */
    bool sp_is_bound;
    bool are_i386;            /* numbered as on i386; the pc is also at UNWIND_REGISTER_PC */
    uint16_t vector_granules; /* the words in an SVE vector, by which frames may grow; or 0 */
};

struct unwind_region {
    uint64_t address;
    const uint8_t *data;
    size_t size;
};

struct unwind_memory {
    const struct unwind_region *regions;
    size_t region_count;
    const struct unwind_fixups *fixups; /* or NULL */
};

/* Leaves `*value` alone on failure. */
UNWIND_INLINE bool unwind_read(struct unwind_memory *memory, uint64_t address, uint64_t *value)
{
    for (size_t i = 0; i < memory->region_count; i++) {
        const struct unwind_region *region = &memory->regions[i];
        uint64_t at = address - region->address;
        if (at < region->size && region->size - at >= sizeof(*value)) {
            memcpy(value, region->data + at, sizeof(*value));
            return true;
        }
    }
    return false;
}

/* Not known here: the goroutine that it leads to is not in a copy of the stack anyway. */
UNWIND_INLINE uint64_t unwind_thread_pointer(__attribute__((unused)) struct unwind_memory *memory)
{
    return 0;
}

/* The bits that unwind_return_address() clears. */
static inline uint64_t unwind_signature_bits(void)
{
    /* This bit tells the kernel's addresses from the user's, and is never part of a signature. */
    uint64_t all = ~(UINT64_C(1) << 55);
    return all ^ unwind_return_address(all);
}

static inline bool unwind_register(const struct unwind_registers *registers, uint64_t number,
                                   uint64_t *value)
{
    if (number >= UNWIND_REGISTER_COUNT || !(registers->known >> number & 1))
        return false;
    *value = registers->values[number];
    return true;
}

static inline struct unwind_state unwind_state_of(const struct unwind_registers *registers)
{
    return (struct unwind_state)
    {
        .pc = registers->values[UNWIND_REGISTER_PC], .sp = registers->values[UNWIND_REGISTER_SP],
        .fp = registers->values[UNWIND_REGISTER_FP], .after_call = registers->after_call,
#if UNWIND_HAS_LINK_REGISTER
        .lr = registers->values[UNWIND_REGISTER_LR], .sp_is_bound = registers->sp_is_bound,
#endif
    };
}

static inline struct unwind_registers unwind_registers_of(const struct unwind_state *state)
{
    struct unwind_registers registers = {
        .values = {[UNWIND_REGISTER_PC] = state->pc,
                   [UNWIND_REGISTER_SP] = state->sp,
                   [UNWIND_REGISTER_FP] = state->fp},
        .known = UINT64_C(1) << UNWIND_REGISTER_PC | UINT64_C(1) << UNWIND_REGISTER_SP |
                 UINT64_C(1) << UNWIND_REGISTER_FP,
        .after_call = state->after_call,
    };
#if UNWIND_HAS_LINK_REGISTER
    registers.values[UNWIND_REGISTER_LR] = state->lr;
    registers.known |= (uint64_t)!state->after_call << UNWIND_REGISTER_LR;
    registers.sp_is_bound = state->sp_is_bound;
#endif
    return registers;
}
