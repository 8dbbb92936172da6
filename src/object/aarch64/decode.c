/* The masks and bit positions are those of the index by encoding in Arm's manual. */
#include "object/aarch64/decode.h"

enum {
    PAGE_BITS = 12
};

static uint32_t bits(uint32_t word, unsigned lowest, unsigned count)
{
    return word >> lowest & ((1U << count) - 1);
}

static int64_t signed_bits(uint32_t word, unsigned lowest, unsigned count)
{
    int64_t sign = INT64_C(1) << (count - 1);
    return (bits(word, lowest, count) ^ sign) - sign;
}

/* The number 31 means sp in some operands, and zero in all others. */
static uint8_t register_or_sp(uint32_t word, unsigned lowest)
{
    return bits(word, lowest, 5);
}

static uint8_t register_or_zero(uint32_t word, unsigned lowest)
{
    uint8_t number = register_or_sp(word, lowest);
    return number == REGISTER_SP ? REGISTER_NONE : number;
}

static void note_write(struct instruction *out, unsigned number)
{
    if (number != REGISTER_NONE)
        out->writes |= 1U << number;
}

static void set_result(struct instruction *out, bool may_be_sp)
{
    out->first = may_be_sp ? register_or_sp(out->word, 0) : register_or_zero(out->word, 0);
    note_write(out, out->first);
}

static void decode_immediate_arithmetic(struct instruction *out, uint32_t word, uint64_t address)
{
    bool is_wide = bits(word, 31, 1);
    bool is_sum = (word & 0x1f000000) == 0x11000000;
    bool is_logic = (word & 0x1f800000) == 0x12000000;
    set_result(out, (is_sum && !bits(word, 29, 1)) || (is_logic && bits(word, 29, 2) != 3));

    if ((word & 0x1f000000) == 0x10000000) {
        uint64_t distance = signed_bits(word, 5, 19) * 4 + bits(word, 29, 2);
        out->operation = OPERATION_ADDRESS;
        out->target =
            is_wide ? ((address >> PAGE_BITS) + distance) << PAGE_BITS : address + distance;
    } else if (is_sum && is_wide && !bits(word, 23, 1)) {
        int64_t amount = (int64_t)bits(word, 10, 12) << (bits(word, 22, 1) * 12);
        out->operation = OPERATION_ADD;
        out->base = register_or_sp(word, 5);
        out->immediate = bits(word, 30, 1) ? -amount : amount;
    } else if ((word & 0x3f800000) == 0x12800000) {
        uint64_t value = (uint64_t)bits(word, 5, 16) << (bits(word, 21, 2) * 16);
        value = bits(word, 30, 1) ? value : ~value;
        out->operation = OPERATION_CONSTANT;
        out->immediate = (int64_t)(is_wide ? value : (uint32_t)value);
    }
}

static void decode_register_arithmetic(struct instruction *out, uint32_t word)
{
    bool only_sets_flags = (word & 0x1fe00000) == 0x1a400000;
    if (only_sets_flags)
        return;

    bool is_extended_sum = (word & 0x1fe00000) == 0x0b200000;
    set_result(out, is_extended_sum && !bits(word, 29, 1));

    if ((word & 0xffe0ffe0) == 0xaa0003e0) { /* mov, which is an orr with zero */
        out->base = register_or_zero(word, 16);
        out->operation = out->base == REGISTER_NONE ? OPERATION_CONSTANT : OPERATION_ADD;
    } else if ((word & 0x9fe0fc00) == 0x8b206000 || (word & 0x9fe0fc00) == 0x8b000000) {
        out->operation = OPERATION_ADD_REGISTER;
        out->base = is_extended_sum ? register_or_sp(word, 5) : register_or_zero(word, 5);
        out->second = register_or_zero(word, 16);
        out->immediate = bits(word, 30, 1) ? -1 : 1;
    }
}

static void decode_register_branch(struct instruction *out, uint32_t word)
{
    static const enum operation operations[] = {OPERATION_JUMP_REGISTER, OPERATION_CALL_REGISTER,
                                                OPERATION_RETURN, OPERATION_TRAP};
    out->operation = operations[bits(word, 21, 2)];
    bool checks_lr = out->operation == OPERATION_RETURN && bits(word, 11, 1);
    out->base = checks_lr ? REGISTER_LR : register_or_zero(word, 5);
}

static void decode_control(struct instruction *out, uint32_t word, uint64_t address)
{
    if ((word & 0x7c000000) == 0x14000000) {
        out->operation = bits(word, 31, 1) ? OPERATION_CALL : OPERATION_JUMP;
        out->target = address + signed_bits(word, 0, 26) * INSTRUCTION_BYTES;
    } else if ((word & 0xff000000) == 0x54000000) {
        out->operation = OPERATION_BRANCH;
        out->target = address + signed_bits(word, 5, 19) * INSTRUCTION_BYTES;
    } else if ((word & 0x7c000000) == 0x34000000) {
        bool tests_bit = bits(word, 25, 1);
        out->operation = OPERATION_BRANCH;
        out->base = register_or_zero(word, 0);
        out->target = address + signed_bits(word, 5, tests_bit ? 14 : 19) * INSTRUCTION_BYTES;
    } else if ((word & 0xfe9f0000) == 0xd61f0000) {
        decode_register_branch(out, word);
    } else if ((word & 0xffe0001f) == 0xd4000001) {
        out->operation = OPERATION_SYSTEM_CALL;
        note_write(out, 0);
    } else if ((word & 0xff000000) == 0xd4000000) {
        out->operation = OPERATION_TRAP;
    } else if ((word & 0xfffff01f) == 0xd503201f) {
        out->operation = OPERATION_HINT;
    } else if ((word & 0xffe00000) == 0xd5200000) { /* mrs */
        set_result(out, false);
    }

    if (instruction_is_call(out))
        note_write(out, REGISTER_LR);
}

static uint8_t data_register(uint32_t word, unsigned lowest)
{
    bool is_vector = bits(word, 26, 1);
    return is_vector ? REGISTER_NONE : register_or_zero(word, lowest);
}

enum indexing {
    INDEXING_AFTER = 1,
    INDEXING_NONE = 2,
    INDEXING_BEFORE = 3,
};

static void set_access(struct instruction *out, bool is_load, int64_t offset, unsigned indexing)
{
    out->operation = is_load ? OPERATION_LOAD : OPERATION_STORE;
    out->base = register_or_sp(out->word, 5);
    out->immediate = indexing == INDEXING_AFTER ? 0 : offset;
    if (indexing == INDEXING_AFTER || indexing == INDEXING_BEFORE) {
        out->base_step = offset;
        note_write(out, out->base);
    }
    if (is_load) {
        note_write(out, out->first);
        note_write(out, out->second);
    }
}

static void decode_pair(struct instruction *out, uint32_t word)
{
    bool is_vector = bits(word, 26, 1);
    out->size = 4 << (is_vector ? bits(word, 30, 2) : bits(word, 31, 1));
    out->first = data_register(word, 0);
    out->second = data_register(word, 10);
    set_access(out, bits(word, 22, 1), signed_bits(word, 15, 7) * out->size, bits(word, 23, 2));
}

static void decode_single(struct instruction *out, uint32_t word)
{
    bool is_vector = bits(word, 26, 1);
    bool is_load = bits(word, 22, is_vector ? 1 : 2);
    bool is_atomic = (word & 0x01200c00) == 0x00200000;
    if ((word & 0xc4c00000) == 0xc0800000 && !is_atomic) /* prefetch */
        return;

    out->size = is_vector && bits(word, 23, 1) ? 16 : 1 << bits(word, 30, 2);
    out->first = data_register(word, 0);
    if (bits(word, 24, 1))
        set_access(out, is_load, (int64_t)bits(word, 10, 12) * out->size, INDEXING_NONE);
    else if (!bits(word, 21, 1))
        set_access(out, is_load, signed_bits(word, 12, 9), bits(word, 10, 2));
    else if (is_load || is_atomic)
        note_write(out, out->first);
}

/* Ordered and exclusive accesses, and compare-and-swap. */
static void decode_exclusive(struct instruction *out, uint32_t word)
{
    bool is_ordered = bits(word, 23, 1);
    bool is_load = bits(word, 22, 1);
    bool is_pair = bits(word, 21, 1);
    if (is_pair && (is_ordered || !bits(word, 31, 1))) {
        note_write(out, register_or_zero(word, 16));
        if (!is_ordered)
            note_write(out, register_or_zero(word | 1 << 16, 16));
    } else if (is_load) {
        set_result(out, false);
        note_write(out, is_pair ? register_or_zero(word, 10) : REGISTER_NONE);
    } else if (!is_ordered) {
        note_write(out, register_or_zero(word, 16));
    }
}

static void decode_access(struct instruction *out, uint32_t word, uint64_t address)
{
    if ((word & 0x38000000) == 0x28000000) {
        decode_pair(out, word);
    } else if ((word & 0x38000000) == 0x38000000) {
        decode_single(out, word);
    } else if ((word & 0x3b000000) == 0x18000000) {
        bool is_prefetch = bits(word, 30, 2) == 3;
        out->operation = OPERATION_LOAD_LITERAL;
        out->first = is_prefetch ? REGISTER_NONE : data_register(word, 0);
        out->size = bits(word, 26, 1) ? 4 << bits(word, 30, 2) : 4 << bits(word, 30, 1);
        out->target = address + signed_bits(word, 5, 19) * INSTRUCTION_BYTES;
        note_write(out, out->first);
    } else if ((word & 0x3f000000) == 0x08000000) {
        decode_exclusive(out, word);
    } else if ((word & 0xbe800000) == 0x0c800000) { /* ld1 and its like, which step the base */
        note_write(out, register_or_sp(word, 5));
    } else if ((word & 0x3f000000) == 0x19000000) { /* memory tags, copies, newer ordered loads */
        note_write(out, register_or_zero(word, 0));
        note_write(out, bits(word, 10, 1) ? register_or_sp(word, 5) : REGISTER_NONE);
    }
}

static void decode_vector(struct instruction *out, uint32_t word)
{
    bool is_conversion = (word & 0x5f20fc00) == 0x1e200000 || (word & 0x5f200000) == 0x1e000000;
    bool is_from_integer = bits(word, 17, 2) == 1 || bits(word, 16, 3) == 7;
    bool extracts_element = (word & 0xbfe0ec00) == 0x0e002c00;
    if ((is_conversion && !is_from_integer) || extracts_element)
        set_result(out, false);
}

static void decode_scalable_vector(struct instruction *out, uint32_t word)
{
    bool adds_vector_length = (word & 0xffa0f000) == 0x04205000;
    bool counts_elements = (word & 0xff20e000) == 0x0420e000 || (word & 0xfffff800) == 0x04bf5000 ||
                           (word & 0xff3fc200) == 0x25208000 || (word & 0xff38f800) == 0x25288800;
    bool extracts_element = (word & 0xff2ee000) == 0x0520a000;
    if (adds_vector_length || counts_elements || extracts_element)
        set_result(out, adds_vector_length);
}

struct instruction instruction_decode(uint32_t word, uint64_t address)
{
    struct instruction out = {
        .word = word, .first = REGISTER_NONE, .second = REGISTER_NONE, .base = REGISTER_NONE};

    if ((word & 0x1c000000) == 0x10000000)
        decode_immediate_arithmetic(&out, word, address);
    else if ((word & 0x1c000000) == 0x14000000)
        decode_control(&out, word, address);
    else if ((word & 0x0a000000) == 0x08000000)
        decode_access(&out, word, address);
    else if ((word & 0x0e000000) == 0x0a000000)
        decode_register_arithmetic(&out, word);
    else if ((word & 0x0e000000) == 0x0e000000)
        decode_vector(&out, word);
    else if ((word & 0x1e000000) == 0x04000000)
        decode_scalable_vector(&out, word);
    else if ((word & 0x9e000000) == 0)
        out.operation = OPERATION_TRAP;
    return out;
}

bool instruction_at(const struct object *object, uint64_t address, struct instruction *instruction)
{
    struct cursor code = cursor_over(object_bytes_at(object, address));
    *instruction = instruction_decode(cursor_u32(&code), address);
    return !code.failed && address % INSTRUCTION_BYTES == 0;
}
