#include "object/x86_64/prologue.h"

#include "object/x86_64/decode.h"

enum {
    MAX_FUNCTION_BYTES = 160,
};

static bool read_forward(const struct object *object, uint64_t at, uint64_t end,
                         union unwind_rule *rule)
{
    *rule = (union unwind_rule){.kind = UNWIND_SP, .cfa_offset = WORD};
    struct instruction instruction;
    for (bool called = false; at < end; at += instruction.decoded.length) {
        if (!instruction_decode(object_bytes_at(object, at), &instruction) ||
            instruction_ends_flow(&instruction))
            return false;

        const ZydisDecodedOperand *operands = instruction.operands;
        ZydisMnemonic mnemonic = instruction.decoded.mnemonic;
        if (mnemonic == ZYDIS_MNEMONIC_PUSH && !called) {
            rule->cfa_offset += WORD;
            if (is_register(&operands[0], ZYDIS_REGISTER_RBP))
                rule->fp_offset = (int16_t)-rule->cfa_offset;
        } else if (mnemonic == ZYDIS_MNEMONIC_SUB && !called &&
                   is_register(&operands[0], ZYDIS_REGISTER_RSP) &&
                   operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
                   operands[1].imm.value.u < INT16_MAX / MAX_FUNCTION_BYTES) {
            rule->cfa_offset += (int32_t)operands[1].imm.value.u;
        } else if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_POP ||
                   is_register(&operands[0], ZYDIS_REGISTER_RSP)) {
            return false;
        }
        called |= mnemonic == ZYDIS_MNEMONIC_CALL;
    }
    return at == end && rule->cfa_offset % CALL_ALIGNMENT == 0;
}

bool prologue_find(const struct object *object, uint64_t address, union unwind_rule *rule)
{
    /* The farthest start is the one that misses none of the pushes. */
    for (uint64_t size = MIN(address, MAX_FUNCTION_BYTES); size; size--) {
        if (read_forward(object, address - size, address, rule))
            return true;
    }
    return false;
}
