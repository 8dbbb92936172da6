#include "object/probe/resolver.h"

enum {
    REGISTER_BITS = 0x1f,
    FIRST_SOURCE_AT = 5,
    SECOND_SOURCE_AT = 16,
};

#define SELECT_MASK UINT32_C(0xffe00c00)
#define SELECT UINT32_C(0x9a800000) /* csel, in 64 bits */

static uint64_t held_by(const struct resolver_state *state, unsigned number)
{
    return number < REGISTER_SP ? state->registers[number] : RESOLVER_UNKNOWN;
}

/* What an add or a load makes of each value that its base may have. */
static uint64_t from_base(struct resolver *resolver, const struct instruction *instruction,
                          uint64_t bases, uint64_t (*convert)(struct resolver *, uint64_t))
{
    uint64_t set = bases & RESOLVER_UNKNOWN;
    for (size_t i = 0; i < resolver->constants.count; i++) {
        if (bases >> i & 1)
            set |= convert(resolver, resolver->constants.items[i] + instruction->immediate);
    }
    return set;
}

static uint64_t result_of(struct resolver *resolver, const struct instruction *instruction,
                          const struct resolver_state *state)
{
    uint32_t word = instruction->word;
    uint64_t bases = held_by(state, instruction->base);
    if ((word & SELECT_MASK) == SELECT)
        return held_by(state, word >> FIRST_SOURCE_AT & REGISTER_BITS) |
               held_by(state, word >> SECOND_SOURCE_AT & REGISTER_BITS);
    if (instruction->operation == OPERATION_ADDRESS)
        return resolver_constant(resolver, instruction->target);
    if (instruction->operation == OPERATION_ADD)
        return from_base(resolver, instruction, bases, resolver_constant);
    if (instruction->operation == OPERATION_LOAD && instruction->size == sizeof(uint64_t))
        return from_base(resolver, instruction, bases, resolver_slot);
    return RESOLVER_UNKNOWN;
}

void resolver_apply(struct resolver *resolver, const struct step *step,
                    struct resolver_state *state)
{
    const struct instruction *instruction = &step->instruction;
    bool writes_one = __builtin_popcount(instruction->writes) == 1;
    uint64_t result = writes_one ? result_of(resolver, instruction, state) : RESOLVER_UNKNOWN;

    for (unsigned number = 0; number < REGISTER_SP; number++) {
        if (step->kind == STEP_CALL && number <= REGISTER_LAST_SCRATCH)
            state->registers[number] = RESOLVER_UNKNOWN;
        else if (instruction_writes(instruction, number))
            state->registers[number] = result;
    }
}
