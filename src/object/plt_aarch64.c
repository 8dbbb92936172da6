#include <elf.h>

#include "object/aarch64/decode.h"
#include "object/plt_stub.h"

enum {
    STUB_ALIGNMENT = 8,
    STUB_SIZE = 16,
    PROTECTED_STUB_SIZE = 24,
};

static const uint32_t BTI_C = 0xd503245f;

/* [bti c] adrp x16; ldr x17, [x16, offset]; [add x16] [autia1716] br x17 */
static bool decode(const struct object *object, uint64_t address, struct plt_stub *stub)
{
    struct instruction page;
    struct instruction load;
    bool has_landing_pad = instruction_at(object, address, &page) && page.word == BTI_C;
    uint64_t at = address + (has_landing_pad ? INSTRUCTION_BYTES : 0);
    if (!instruction_at(object, at, &page) || page.operation != OPERATION_ADDRESS ||
        page.first != REGISTER_IP0 || !instruction_at(object, at + INSTRUCTION_BYTES, &load) ||
        load.operation != OPERATION_LOAD || load.base != REGISTER_IP0 || load.first != REGISTER_IP1)
        return false;

    struct instruction next;
    for (at += 2 * (uint64_t)INSTRUCTION_BYTES;
         at - address < PROTECTED_STUB_SIZE && instruction_at(object, at, &next);
         at += INSTRUCTION_BYTES) {
        if (next.operation == OPERATION_ADD || next.operation == OPERATION_HINT)
            continue;
        *stub =
            (struct plt_stub){.size = at - address < STUB_SIZE ? STUB_SIZE : PROTECTED_STUB_SIZE,
                              .slot = page.target + load.immediate};
        return next.operation == OPERATION_JUMP_REGISTER && next.base == REGISTER_IP1;
    }
    return false;
}

const struct plt_architecture plt_aarch64 = {
    .machine = EM_AARCH64,
    .jump_slot = R_AARCH64_JUMP_SLOT,
    .global_data = R_AARCH64_GLOB_DAT,
    .indirect = R_AARCH64_IRELATIVE,
    .stub_alignment = STUB_ALIGNMENT,
    .max_stub_size = PROTECTED_STUB_SIZE,
    .decode = decode,
};
