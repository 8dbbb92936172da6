#include <elf.h>

#include "base/bytes.h"
#include "object/plt_stub.h"

enum {
    SHORT_STUB_SIZE = 8,
    STUB_SIZE = 16,
};

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define ENDBR32 "\xf3\x0f\x1e\xfb"
#define MOVE_TO_R11D "\x41\xbb"
#define MOVE_TO_ECX "\xb9"
#define PUSH "\x68"
#define PUSH_ECX "\x51"
#define EBX_PLUS_OFFSET_TO_ECX "\x8d\x8b"
#define BND "\xf2"
#define JUMP "\xe9"
#define JUMP_THROUGH_MEMORY "\xff\x25"
#define JUMP_THROUGH_EBX "\xff\xa3"
#define NOP "\x90"
#define NOP_2 "\x66\x90"

/* With indirect branch tracking, each function has a second stub that only calls the binder. */
static bool decode_lazy_half(struct cursor code, size_t scale, struct plt_stub *stub)
{
    if (!cursor_accept(&code, PUSH))
        return false;
    *stub = (struct plt_stub){.size = STUB_SIZE, .relocation_at = cursor_u32(&code) * scale};
    cursor_accept(&code, BND);
    return cursor_accept(&code, JUMP);
}

/* Takes the code after the jump. ld packs stubs that need no lazy binding into 8 bytes. */
static uint64_t stub_size(struct cursor code)
{
    bool is_padded = cursor_accept(&code, NOP_2) || cursor_accept(&code, NOP) ||
                     cursor_accept(&code, "\xcc\xcc");
    return is_padded && code.position == SHORT_STUB_SIZE ? SHORT_STUB_SIZE : STUB_SIZE;
}

static bool decode_x86_64(const struct object *object, uint64_t address, struct plt_stub *stub)
{
    struct cursor code = cursor_over(object_bytes_at(object, address));
    if (cursor_accept(&code, ENDBR64) && decode_lazy_half(code, sizeof(Elf64_Rela), stub))
        return true;
    if (cursor_accept(&code, MOVE_TO_R11D)) /* mold's way to pass the relocation */
        cursor_skip(&code, sizeof(uint32_t));
    cursor_accept(&code, BND);
    if (!cursor_accept(&code, JUMP_THROUGH_MEMORY))
        return false;

    int32_t distance = (int32_t)cursor_u32(&code);
    *stub = (struct plt_stub){.size = stub_size(code), .slot = address + code.position + distance};
    return !code.failed;
}

/* What %ebx holds. It is DT_PLTGOT unless the PLT's header, as mold writes it, shows otherwise. */
static bool i386_table_base(const struct object *object, uint64_t *base)
{
    if (!object_dynamic_value(object, DT_PLTGOT, base))
        return false;

    const struct section *plt = object_section(object, ".plt");
    struct cursor header = cursor_over(plt ? plt->bytes : (struct bytes){0});
    if (cursor_accept(&header, ENDBR32 PUSH_ECX EBX_PLUS_OFFSET_TO_ECX))
        *base += sizeof(uint32_t) - cursor_u32(&header); /* %ecx gets the table's second word */
    return true;
}

static bool decode_i386(const struct object *object, uint64_t address, struct plt_stub *stub)
{
    struct cursor code = cursor_over(object_bytes_at(object, address));
    if (cursor_accept(&code, ENDBR32) && decode_lazy_half(code, 1, stub))
        return true;
    if (code.position && cursor_accept(&code, MOVE_TO_ECX)) { /* mold passes the relocation */
        *stub = (struct plt_stub){.size = STUB_SIZE, .relocation_at = cursor_u32(&code)};
        return cursor_accept(&code, JUMP_THROUGH_EBX) || cursor_accept(&code, JUMP_THROUGH_MEMORY);
    }

    uint64_t base = 0;
    if (cursor_accept(&code, JUMP_THROUGH_EBX)) {
        if (!i386_table_base(object, &base))
            return false;
    } else if (!cursor_accept(&code, JUMP_THROUGH_MEMORY)) {
        return false;
    }

    uint32_t slot = base + cursor_u32(&code);
    *stub = (struct plt_stub){.size = stub_size(code), .slot = slot};
    return !code.failed;
}

const struct plt_architecture plt_x86_64 = {
    .machine = EM_X86_64,
    .jump_slot = R_X86_64_JUMP_SLOT,
    .global_data = R_X86_64_GLOB_DAT,
    .indirect = R_X86_64_IRELATIVE,
    .stub_alignment = SHORT_STUB_SIZE,
    .max_stub_size = STUB_SIZE,
    .decode = decode_x86_64,
};

const struct plt_architecture plt_i386 = {
    .machine = EM_386,
    .jump_slot = R_386_JMP_SLOT,
    .global_data = R_386_GLOB_DAT,
    .indirect = R_386_IRELATIVE,
    .stub_alignment = SHORT_STUB_SIZE,
    .max_stub_size = STUB_SIZE,
    .decode = decode_i386,
};
