/* The part of test_return_path.c that is about arm64 code. */
#pragma once

#include <ucontext.h>

#include "object/aarch64/decode.h"
#include "unwind/snapshot.h"

#define RULE(base, cfa, fp, lr) unwind_rule_of(UNWIND_##base, cfa, fp, lr).bits
#define KIND(name) ((union unwind_rule){.kind = UNWIND_##name}).bits
#define LEAF RULE(SP, 0, 0, 0)
#define CALL "bl . + 0x10000;"
#define AT(code, index) infer(code, index, false)
#define RETURNING_TO(code, index) infer(code, index, true)

static uint64_t infer(struct bytes code, uint64_t index, bool after_call)
{
    AUTO_OBJECT struct object *object = code_image(code, false);
    return code_infer_rule(object, CODE_AT + index * INSTRUCTION_BYTES, after_call).bits;
}

TEST(test_prologue_and_epilogue)
{
    struct bytes code = ASSEMBLED("paciasp; stp x29, x30, [sp, #-32]!; mov x29, sp;" CALL
                                  "ldp x29, x30, [sp], #32; retaa");
    assert_int_equal(AT(code, 0), LEAF);
    assert_int_equal(AT(code, 1), LEAF);
    assert_int_equal(AT(code, 2), RULE(SP, 32, -32, -24));
    assert_int_equal(RETURNING_TO(code, 4), RULE(SP, 32, -32, -24));
    assert_int_equal(AT(code, 5), LEAF);
}

TEST(test_large_frame_and_frame_of_unknown_size)
{
    struct bytes large = ASSEMBLED(CALL "ldr x30, [sp, #8]; mov x12, #5008; add sp, sp, x12; ret");
    assert_int_equal(RETURNING_TO(large, 1), RULE(SP, 5008, 0, -5000));

    struct bytes code =
        ASSEMBLED("sub sp, sp, x0;" CALL "mov sp, x29; ldp x29, x30, [sp], #48; ret");
    assert_int_equal(RETURNING_TO(code, 2), RULE(FP, 48, -48, -40));
    assert_int_equal(AT(ASSEMBLED("addvl sp, sp, #1; ret"), 0), KIND(DEAD_END));
}

TEST(test_no_rule_comes_from_the_function_after_a_noreturn_call)
{
    struct bytes code = ASSEMBLED(CALL "stp x29, x30, [sp, #-16]!; ldp x29, x30, [sp], #16; ret");
    assert_int_equal(AT(code, 0), KIND(FRAME_POINTER));
    assert_int_equal(RETURNING_TO(code, 1), KIND(FRAME_POINTER));
}

TEST(test_function_that_never_returns_is_read_from_its_prologue)
{
    struct bytes code = ASSEMBLED(
        "sub sp, sp, #4096; sub sp, sp, #32; stp x29, x30, [sp, #16];" CALL "blr x1;" CALL);
    assert_int_equal(RETURNING_TO(code, 5), RULE(SP, 4128, -4112, -4104));
}

TEST(test_possible_leaf_does_not_follow_the_frame_pointer)
{
    assert_int_equal(AT(ASSEMBLED("b ."), 0), KIND(DEAD_END));
    assert_int_equal(AT(ASSEMBLED("br x1"), 0), KIND(DEAD_END));
    assert_int_equal(AT(ASSEMBLED("stp x29, x30, [sp, #-16]!;" CALL "b ."), 2), KIND(DEAD_END));
    assert_int_equal(AT(ASSEMBLED("stp x29, x30, [sp, #-16]!; b ."), 1), RULE(SP, 16, -16, -8));
    assert_int_equal(AT(ASSEMBLED("cbz x0, 1f; brk #0; 1: ret"), 0), LEAF);
}

TEST(test_plt)
{
    struct bytes header = ASSEMBLED("bti c; stp x16, x30, [sp, #-16]!; adr x16, .;"
                                    "ldr x17, [x16, #8]; add x16, x16, #8; br x17");
    assert_int_equal(AT(header, 0), LEAF);
    assert_int_equal(AT(header, 2), RULE(SP, 16, 0, 0));
    assert_int_equal(AT(header, 5), RULE(SP, 16, 0, 0));

    struct bytes stub =
        ASSEMBLED("adr x16, .; ldr x17, [x16]; add x16, x16, #0; autia1716; br x17");
    for (int index = 0; index < 5; index++)
        assert_int_equal(AT(stub, index), LEAF);
}

TEST(test_signal_return)
{
    struct bytes code = ASSEMBLED("nop; mov x8, #139; svc #0; .word 0x12345678");
    assert_int_equal(RETURNING_TO(code, 1), KIND(SIGNAL));
    assert_int_equal(AT(code, 2), KIND(SIGNAL));
    assert_int_equal(AT(code, 3), KIND(SIGNAL));
    assert_int_equal(AT(ASSEMBLED("mov x8, #139; svc #0; mov x0, #0; ret"), 2), LEAF);
}

TEST(test_child_of_clone_is_a_root_and_its_parent_is_not)
{
    struct bytes code = ASSEMBLED("mov x8, #220; svc #0; cbz x0, 1f; ret;"
                                  "1: ldp x1, x0, [sp], #16; blr x1; mov x8, #93; svc #0; ret");
    assert_int_equal(AT(code, 2), LEAF);
    assert_int_equal(AT(code, 3), LEAF);
    assert_int_equal(AT(code, 4), KIND(ROOT));
    assert_int_equal(RETURNING_TO(code, 6), KIND(ROOT));
}

TEST(test_fiber_start_is_where_makecontext_returns_to)
{
    uint64_t stack[512];
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
    makecontext(&context, abort, 0);

    /* With the code of setcontext, which lies before it. */
    enum {
        BEFORE = 128
    };
    const uint32_t *planted;
    memcpy(&planted, &context.uc_mcontext.regs[REGISTER_LR], sizeof(planted));
    struct bytes code = {(const uint8_t *)(planted - BEFORE), 2 * sizeof(*planted) * BEFORE};
    assert_int_equal(RETURNING_TO(code, BEFORE), KIND(FIBER_ROOT));
    assert_int_equal(RETURNING_TO(ASSEMBLED("mov x0, x19; cbnz x0, .; b ."), 0),
                     KIND(FRAME_POINTER));
}

#define ARCHITECTURE_TESTS                                                            \
    cmocka_unit_test(test_prologue_and_epilogue),                                     \
        cmocka_unit_test(test_large_frame_and_frame_of_unknown_size),                 \
        cmocka_unit_test(test_no_rule_comes_from_the_function_after_a_noreturn_call), \
        cmocka_unit_test(test_function_that_never_returns_is_read_from_its_prologue), \
        cmocka_unit_test(test_possible_leaf_does_not_follow_the_frame_pointer),       \
        cmocka_unit_test(test_plt), cmocka_unit_test(test_signal_return),             \
        cmocka_unit_test(test_child_of_clone_is_a_root_and_its_parent_is_not),        \
        cmocka_unit_test(test_fiber_start_is_where_makecontext_returns_to)

static bool read_place(const struct object *object, uint64_t address, struct place *place)
{
    struct instruction instruction;
    bool found = instruction_at(object, address, &instruction);
    *place = (struct place){INSTRUCTION_BYTES, instruction_is_call(&instruction),
                            instruction.operation == OPERATION_HINT};
    return found;
}

/* The CFI may name a slot while the register holds the same value. */
static bool is_same_slot(int64_t inferred, int64_t truth, bool after_call)
{
    return inferred == truth || (!inferred && !after_call);
}

static bool is_same_rule(union unwind_rule rule, union unwind_rule truth, bool after_call)
{
    return rule.kind == truth.kind && rule.cfa_offset == truth.cfa_offset &&
           is_same_slot(unwind_rule_fp_offset(rule), unwind_rule_fp_offset(truth), after_call) &&
           is_same_slot(unwind_rule_lr_offset(rule), unwind_rule_lr_offset(truth), after_call);
}
