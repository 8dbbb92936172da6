#include "object/cfi_errata.h"

#include <elf.h>

#include "object/aarch64/decode.h"
#include "object/entry.h"

enum {
    /* arm64's PLT pushes a word and then lr before it jumps to the lazy resolver. */
    STUB_PUSH_BYTES = 16,
    STUB_LR_AT = 8,
};

#define RESOLVER_PUSH UINT32_C(0xa9b327e8) /* stp x8, x9, [sp, #-208]! */

/* glibc's assembly begins with a landing pad, and says what is special about a frame after it. */
static bool is_at_landing_pad(const struct object *object, uint64_t address,
                              const struct unwind_row *row)
{
    struct instruction first;
    return row->registers[UNWIND_REGISTER_PC].kind == UNWIND_IS_REGISTER && !row->cfa.offset &&
           instruction_at(object, address, &first) && first.operation == OPERATION_HINT;
}

/* It counts the CFA from below what the PLT pushed, so lr seems to lie outside the frame. */
static bool is_in_lazy_resolver(const struct object *object, uint64_t address,
                                const struct unwind_row *row)
{
    const struct unwind_location *pc = &row->registers[UNWIND_REGISTER_PC];
    if (pc->kind == UNWIND_AT_OFFSET)
        return pc->offset == STUB_LR_AT && row->cfa.offset <= INT32_MAX;

    /* Reading the code of every function would cost more than its CFI. */
    uint64_t unused;
    struct instruction second;
    return !row->cfa.offset && !object_dynamic_value(object, DT_NEEDED, &unused) &&
           is_at_landing_pad(object, address, row) &&
           instruction_at(object, address + INSTRUCTION_BYTES, &second) &&
           second.word == RESOLVER_PUSH;
}

const struct unwind_row *cfi_errata_correct(const struct object *object, uint64_t address,
                                            const struct unwind_row *row,
                                            struct unwind_row *storage)
{
    if (object->machine != EM_AARCH64 || row->cfa.kind != UNWIND_IS_REGISTER ||
        row->cfa.number != UNWIND_REGISTER_SP)
        return row;

    if (address == object->entry && entry_is_near(object, address) &&
        is_at_landing_pad(object, address, row)) {
        *storage = *row;
        storage->registers[UNWIND_REGISTER_PC].kind = UNWIND_UNDEFINED;
        return storage;
    }
    if (!is_in_lazy_resolver(object, address, row))
        return row;

    *storage = *row;
    storage->cfa.offset += STUB_PUSH_BYTES;
    for (size_t i = 0; i < UNWIND_REGISTER_COUNT; i++) {
        struct unwind_location *saved = &storage->registers[i];
        if (saved->kind == UNWIND_AT_OFFSET && saved->offset >= INT32_MIN)
            saved->offset -= STUB_PUSH_BYTES;
    }
    storage->registers[UNWIND_REGISTER_PC] =
        (struct unwind_location){.kind = UNWIND_AT_OFFSET, .offset = STUB_LR_AT - STUB_PUSH_BYTES};
    return storage;
}
