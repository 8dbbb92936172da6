#include <elf.h>

#include "object/probe/resolver.h"

static uint64_t *register_in(struct resolver_state *state, ZydisRegister name)
{
    ZydisRegister whole = whole_register(name);
    bool is_general = whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15;
    return is_general ? &state->registers[whole - ZYDIS_REGISTER_RAX] : NULL;
}

static uint64_t source_set(struct resolver *resolver, const struct step *step,
                           struct resolver_state *state)
{
    const ZydisDecodedOperand *source = &step->instruction.operands[1];
    if (source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return resolver->file->object->type == ET_EXEC
                   ? resolver_constant(resolver, source->imm.value.u)
                   : RESOLVER_UNKNOWN;
    if (source->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        const uint64_t *held = register_in(state, source->reg.value);
        return held ? *held : RESOLVER_UNKNOWN;
    }

    uint64_t address = operand_relative_address(source, step->next);
    if (step->instruction.decoded.mnemonic == ZYDIS_MNEMONIC_LEA)
        return resolver_constant(resolver, address);
    return resolver_slot(resolver, address);
}

void resolver_apply(struct resolver *resolver, const struct step *step,
                    struct resolver_state *state)
{
    static const ZydisRegister clobbered[] = {
        ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_RCX, ZYDIS_REGISTER_RDX,
        ZYDIS_REGISTER_RSI, ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_R8,
        ZYDIS_REGISTER_R9,  ZYDIS_REGISTER_R10, ZYDIS_REGISTER_R11};
    for (size_t i = 0; step->kind == STEP_CALL && i < ARRAY_SIZE(clobbered); i++)
        *register_in(state, clobbered[i]) = RESOLVER_UNKNOWN;

    const ZydisDecodedInstruction *decoded = &step->instruction.decoded;
    bool chooses = decoded->meta.category == ZYDIS_CATEGORY_CMOV;
    bool copies = chooses || decoded->mnemonic == ZYDIS_MNEMONIC_MOV ||
                  decoded->mnemonic == ZYDIS_MNEMONIC_LEA;
    for (size_t i = 0; i < decoded->operand_count; i++) {
        const ZydisDecodedOperand *operand = &step->instruction.operands[i];
        bool is_written = operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                          (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE);
        uint64_t *set = is_written ? register_in(state, operand->reg.value) : NULL;
        if (set && i == 0 && copies && operand->size >= 32)
            *set = (chooses ? *set : 0) | source_set(resolver, step, state);
        else if (set)
            *set = RESOLVER_UNKNOWN;
    }
}
