/* One x86-64 instruction, through Zydis. */
#pragma once

#include <Zydis/Zydis.h>

#include "base/cursor.h"

enum {
    WORD = 8,
    CALL_ALIGNMENT = 16, /* of rsp, by the ABI */
};

struct instruction {
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static inline bool instruction_decode(struct bytes code, struct instruction *instruction)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return code.size &&
           ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data, code.size,
                                               &instruction->decoded, instruction->operands));
}

/* Whether the next instruction in memory is never reached from this one. */
static inline bool instruction_ends_flow(const struct instruction *instruction)
{
    ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
    return mnemonic == ZYDIS_MNEMONIC_RET || mnemonic == ZYDIS_MNEMONIC_JMP ||
           mnemonic == ZYDIS_MNEMONIC_HLT || mnemonic == ZYDIS_MNEMONIC_UD2 ||
           mnemonic == ZYDIS_MNEMONIC_INT3;
}

static inline bool is_register(const ZydisDecodedOperand *operand, ZydisRegister name)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == name;
}

/* The address in a memory operand that is relative to rip, or 0. */
static inline uint64_t operand_relative_address(const ZydisDecodedOperand *operand, uint64_t rip)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.base != ZYDIS_REGISTER_RIP)
        return 0;
    return rip + (uint64_t)operand->mem.disp.value;
}

static inline ZydisRegister whole_register(ZydisRegister part)
{
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
}
