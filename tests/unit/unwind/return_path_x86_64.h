/* The part of test_return_path.c that is about x86-64 code. */
#pragma once

#include <ucontext.h>

#include "object/x86_64/decode.h"

#define RULE(name, cfa, fp) \
    ((union unwind_rule){.kind = UNWIND_##name, .cfa_offset = (cfa), .fp_offset = (fp)}).bits
#define REFUSED RULE(FRAME_POINTER, 0, 0)
#define CALL "\xe8\0\0\0\x10"
#define JUMP_THROUGH_GOT "\xff\x25\0\0\0\x10"
#define PUSH_FROM_GOT "\xff\x35\0\0\0\x10"
#define AT(code, offset) infer(code, sizeof(code) - 1, offset, false)
#define RETURNING_TO(code, offset) infer(code, sizeof(code) - 1, offset, true)

static uint64_t infer(const char *code, size_t size, uint64_t offset, bool after_call)
{
    AUTO_OBJECT struct object *object =
        code_image((struct bytes){(const uint8_t *)code, size}, false);
    return code_infer_rule(object, CODE_AT + offset, after_call).bits;
}

TEST(test_prologue_and_epilogue)
{
    /* push %rbp; sub $16, %rsp; call; add $16, %rsp; pop %rbp; ret */
    static const char code[] = "\x55\x48\x83\xec\x10" CALL "\x48\x83\xc4\x10\x5d\xc3";
    assert_int_equal(AT(code, 0), RULE(SP, 8, 0));
    assert_int_equal(AT(code, 1), RULE(SP, 16, -16));
    assert_int_equal(RETURNING_TO(code, 10), RULE(SP, 32, -16));
    assert_int_equal(AT(code, 14), RULE(SP, 16, -16));
    assert_int_equal(AT(code, 15), RULE(SP, 8, 0));
}

TEST(test_frame_of_unknown_size_uses_the_frame_pointer)
{
    /* push %rbp; mov %rsp, %rbp; sub %rax, %rsp; call; leave; ret */
    static const char code[] = "\x55\x48\x89\xe5\x48\x29\xc4" CALL "\xc9\xc3";
    assert_int_equal(AT(code, 0), RULE(SP, 8, 0));
    assert_int_equal(AT(code, 1), RULE(SP, 16, -16));
    assert_int_equal(RETURNING_TO(code, 12), RULE(FP, 16, -16));
}

TEST(test_no_rule_comes_from_the_function_after_a_noreturn_call)
{
    /* push %rax; call; then another function: ret */
    static const char code[] = "\x50" CALL "\xc3";
    assert_int_equal(AT(code, 1), REFUSED);
    assert_int_equal(RETURNING_TO(code, 6), REFUSED);
}

TEST(test_branch_leads_around_a_dead_end)
{
    /* je +2; ud2; pop %rbx; ret */
    assert_int_equal(AT("\x74\x02\x0f\x0b\x5b\xc3", 0), RULE(SP, 16, 0));
    assert_int_equal(AT("\xeb\xfe", 0), REFUSED); /* jmp . */
    assert_int_equal(AT("\xff\xe0", 0), REFUSED); /* jmp *%rax */
}

TEST(test_lld_plt)
{
    /* The header, then a stub: jmp *slot; push $0; jmp header */
    static const char code[] = PUSH_FROM_GOT JUMP_THROUGH_GOT "\x0f\x1f\x40\0" JUMP_THROUGH_GOT
                                                              "\x68\0\0\0\0\xe9\xe0\xff\xff\xff";
    assert_int_equal(AT(code, 16), RULE(SP, 8, 0));
    assert_int_equal(AT(code, 22), RULE(SP, 8, 0));
    assert_int_equal(AT(code, 27), RULE(SP, 16, 0));
    assert_int_equal(AT(code, 0), RULE(SP, 16, 0));
    assert_int_equal(AT(code, 6), RULE(SP, 24, 0));
}

TEST(test_mold_plt)
{
    /* endbr64; push %r11 */
    static const char header[] = "\xf3\x0f\x1e\xfa\x41\x53" PUSH_FROM_GOT JUMP_THROUGH_GOT;
    assert_int_equal(AT(header, 0), RULE(SP, 8, 0));
    assert_int_equal(AT(header, 6), RULE(SP, 16, 0));
    assert_int_equal(AT(header, 12), RULE(SP, 24, 0));
    /* endbr64; mov $0, %r11d */
    static const char stub[] = "\xf3\x0f\x1e\xfa\x41\xbb\0\0\0\0" JUMP_THROUGH_GOT;
    assert_int_equal(AT(stub, 0), RULE(SP, 8, 0));
    assert_int_equal(AT(stub, 10), RULE(SP, 8, 0));
}

TEST(test_signal_return)
{
    assert_int_equal(RETURNING_TO("\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 0), RULE(SIGNAL, 0, 0));
}

TEST(test_fiber_start_differs_from_freeing_an_array)
{
    uint64_t stack[512];
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
    makecontext(&context, abort, 0);
    size_t top = (context.uc_mcontext.gregs[REG_RSP] - (uintptr_t)stack) / sizeof(*stack);
    const char *planted;
    memcpy(&planted, &stack[top], sizeof(planted));
    assert_int_equal(infer(planted, 16, 0, true), RULE(FIBER_ROOT, 0, 0));

    /* mov %rbx, %rsp; leave; ret */
    assert_int_equal(RETURNING_TO("\x48\x89\xdc\xc9\xc3", 0), RULE(FP, 16, -16));
}

TEST(test_tail_call_saves_the_frame_pointer_in_another_slot)
{
    /* push %rbx; push %rbp; pop %rbp; pop %rbx; jmp +0; push %rbp; pop %rbp; ret */
    static const char code[] = "\x53\x55\x5d\x5b\xeb\0\x55\x5d\xc3";
    assert_int_equal(AT(code, 0), RULE(SP, 8, 0));
    assert_int_equal(AT(code, 2), RULE(SP, 24, -24));
}

#define ARCHITECTURE_TESTS                                                                     \
    cmocka_unit_test(test_prologue_and_epilogue),                                              \
        cmocka_unit_test(test_frame_of_unknown_size_uses_the_frame_pointer),                   \
        cmocka_unit_test(test_no_rule_comes_from_the_function_after_a_noreturn_call),          \
        cmocka_unit_test(test_branch_leads_around_a_dead_end), cmocka_unit_test(test_lld_plt), \
        cmocka_unit_test(test_mold_plt), cmocka_unit_test(test_signal_return),                 \
        cmocka_unit_test(test_fiber_start_differs_from_freeing_an_array),                      \
        cmocka_unit_test(test_tail_call_saves_the_frame_pointer_in_another_slot)

static bool read_place(const struct object *object, uint64_t address, struct place *place)
{
    struct instruction instruction;
    if (!instruction_decode(object_bytes_at(object, address), &instruction))
        return false;
    ZydisMnemonic mnemonic = instruction.decoded.mnemonic;
    *place = (struct place){instruction.decoded.length, mnemonic == ZYDIS_MNEMONIC_CALL,
                            mnemonic == ZYDIS_MNEMONIC_NOP};
    return true;
}

static bool is_same_rule(union unwind_rule rule, union unwind_rule truth, bool after_call)
{
    /* The CFI names rbp's slot even while the register holds the same value. */
    bool same_fp = rule.fp_offset == truth.fp_offset ||
                   (!after_call && !rule.fp_offset && truth.cfa_offset + truth.fp_offset < 0);
    return rule.kind == truth.kind && rule.cfa_offset == truth.cfa_offset && same_fp;
}

enum {
    SLOT_BYTES = 64,
    SLOTS = 2 * UNWIND_PAGE_BYTES / SLOT_BYTES
};

/* Two pages of functions that call and return. Every `period`th keeps no frame pointer. */
static union unwind_rule rule_in_slot(size_t period, size_t slot, bool after_call)
{
    static const uint8_t framed[] = {0x55, 0x48, 0x89, 0xe5, 0xe8, 0, 0, 0, 0, 0x5d, 0xc3};
    static const uint8_t frameless[] = {0x48, 0x83, 0xec, 0x08, 0xe8, 0, 0, 0, 0, 0x59, 0xc3};
    uint8_t code[SLOTS * SLOT_BYTES];
    memset(code, 0xcc, sizeof(code));
    for (size_t i = 0; i < SLOTS; i++)
        memcpy(code + i * SLOT_BYTES, i % period ? framed : frameless, sizeof(framed));

    AUTO_OBJECT struct object *object = code_image((struct bytes){code, sizeof(code)}, false);
    struct unwind_table *table = unwind_table_new(object);
    bool inferred;
    union unwind_rule rule = unwind_table_rule(table, CODE_AT + slot * SLOT_BYTES + 9 - after_call,
                                               after_call, &inferred);
    unwind_table_free(table);
    assert_int_equal(inferred, rule.kind != UNWIND_FRAME_POINTER);
    return rule;
}

TEST(test_callers_among_framed_functions_need_no_decoding)
{
    assert_int_equal(rule_in_slot(10, 301, true).kind, UNWIND_FRAME_POINTER);
    assert_int_equal(rule_in_slot(10, 301, false).kind, UNWIND_SP);
    assert_int_equal(rule_in_slot(10, 300, true).kind, UNWIND_SP);
    assert_int_equal(rule_in_slot(2, 301, true).kind, UNWIND_SP);
}
