#include "object/symbols_vdso.h"

#include <elf.h>

#include "base/bytes.h"
#include "object/aarch64/decode.h"

enum {
    X86_JUMP_NEAR = 0xe9,
    X86_JUMP_SHORT = 0xeb,
};

#define X86_ENDBR64 "\xf3\x0f\x1e\xfa"
#define X86_EMPTY_FRAME "\x55\x48\x89\xe5\x5d" /* push %rbp; mov %rsp,%rbp; pop %rbp */

bool vdso_is(const struct object *object)
{
    uint64_t names;
    uint64_t soname_at;
    if (!object_dynamic_value(object, DT_STRTAB, &names) ||
        !object_dynamic_value(object, DT_SONAME, &soname_at))
        return false;

    struct bytes soname = object_bytes_at(object, names + soname_at);
    return bytes_start_with(soname, "linux-vdso.so") || bytes_start_with(soname, "linux-gate.so");
}

static bool x86_jump_target(const struct object *object, uint64_t address, uint64_t *target)
{
    struct cursor code = cursor_over(object_bytes_at(object, address));
    cursor_accept(&code, X86_ENDBR64);
    cursor_accept(&code, X86_EMPTY_FRAME);

    uint8_t opcode = cursor_u8(&code);
    if (opcode != X86_JUMP_NEAR && opcode != X86_JUMP_SHORT)
        return false;
    int64_t distance =
        opcode == X86_JUMP_NEAR ? (int32_t)cursor_u32(&code) : (int8_t)cursor_u8(&code);
    *target = address + code.position + distance;
    return !code.failed;
}

static bool aarch64_jump_target(const struct object *object, uint64_t address, uint64_t *target)
{
    struct instruction instruction;
    if (instruction_at(object, address, &instruction) && instruction.operation == OPERATION_HINT)
        address += INSTRUCTION_BYTES;
    if (!instruction_at(object, address, &instruction) || instruction.operation != OPERATION_JUMP)
        return false;
    *target = instruction.target;
    return true;
}

bool vdso_jump_target(const struct object *object, uint64_t address, uint64_t *target)
{
    if (object->machine == EM_AARCH64)
        return aarch64_jump_target(object, address, target);
    return object->machine == EM_X86_64 && x86_jump_target(object, address, target);
}
