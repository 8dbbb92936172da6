/* The part of test_walk.c that is about x86-64. */
#pragma once

#include <ucontext.h>

#include "tests/unit/unwind/walk_scene.h"

/* With the return address in the frame's top word. */
static union unwind_rule frame(enum unwind_rule_kind kind, int32_t cfa_offset, int16_t fp_offset)
{
    return (union unwind_rule){.kind = kind, .cfa_offset = cfa_offset, .fp_offset = fp_offset};
}

static struct unwind_state state_of_context(const ucontext_t *context)
{
    const greg_t *values = context->uc_mcontext.gregs;
    return (struct unwind_state){values[REG_RIP], values[REG_RSP], values[REG_RBP], true};
}

TEST(test_realigned_stacks)
{
    struct scene scene = {
        .rules = {RULE(SP_INDIRECT, .cfa_offset = 8, .extra = 8),
                  RULE(FP_INDIRECT, .cfa_offset = -8), RULE(FP, .cfa_offset = 16)},
        .fp = WORD(8),
        .words = {
            [1] = WORD(4), [4] = 0x110, [7] = WORD(12), [8] = WORD(20), [11] = 0x210, [21] = ROOT}};
    assert_walk(scene, COMPLETE, 0, 0x10f, 0x20f, ROOT - 1);
}

TEST(test_plt_stub_before_and_after_its_push)
{
    struct scene scene = {
        .rules = {RULE(PLT, .cfa_offset = 8, .extra = 11)}, .pc = 0x1a, .words = {ROOT, ROOT + 8}};
    assert_walk(scene, COMPLETE, 0x1a, ROOT - 1);
    scene.pc++;
    assert_walk(scene, COMPLETE, 0x1b, ROOT + 7);
}

TEST(test_signal_frame_is_laid_out_as_libc_says)
{
    static const int by_dwarf_number[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                          REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                          REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    assert_int_equal(UNWIND_SIGNAL_REGISTERS_AT, offsetof(ucontext_t, uc_mcontext.gregs));
    for (unsigned number = 0; number < UNWIND_REGISTER_COUNT; number++)
        assert_int_equal(unwind_signal_register(by_dwarf_number[number]), number);
}

#define ARCHITECTURE_TESTS                                         \
    cmocka_unit_test(test_realigned_stacks),                       \
        cmocka_unit_test(test_plt_stub_before_and_after_its_push), \
        cmocka_unit_test(test_signal_frame_is_laid_out_as_libc_says)
