/* The part of test_walk.c that is about arm64. */
#pragma once

#include <dwarf.h>
#include <signal.h>
#include <sys/auxv.h>
#include <ucontext.h>

#include "tests/unit/unwind/walk_scene.h"

#define LEAF unwind_rule_of(UNWIND_SP, 0, 0, 0)
#define SAVED_AT(place)                             \
    {                                               \
        .kind = UNWIND_AT_OFFSET, .offset = (place) \
    }

/* With the return address in the frame's top word. */
static union unwind_rule frame(enum unwind_rule_kind kind, int32_t cfa_offset, int16_t fp_offset)
{
    return unwind_rule_of(kind, cfa_offset, fp_offset, -8);
}

static struct unwind_state state_of_context(const ucontext_t *context)
{
    const mcontext_t *saved = &context->uc_mcontext;
    return (struct unwind_state){.pc = saved->pc,
                                 .sp = saved->sp,
                                 .fp = saved->regs[UNWIND_REGISTER_FP],
                                 .after_call = true};
}

TEST(test_rule_holds_its_offsets_or_is_complex)
{
    static const int64_t fitting[][2] = {{0, 0},  {-16, -8},          {-8, 0},    {0, -8},
                                         {-8, 8}, {-200000, -199992}, {-1024, -8}};
    for (size_t i = 0; i < ARRAY_SIZE(fitting); i++) {
        union unwind_rule rule = unwind_rule_of(UNWIND_SP, 32, fitting[i][0], fitting[i][1]);
        assert_int_equal(rule.kind, UNWIND_SP);
        assert_int_equal(unwind_rule_fp_offset(rule), fitting[i][0]);
        assert_int_equal(unwind_rule_lr_offset(rule), fitting[i][1]);
    }

    static const int64_t others[][2] = {{-8, -8}, {-12, 0}, {0, -300000}, {-1032, -8}};
    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        assert_int_equal(unwind_rule_of(UNWIND_SP, 32, others[i][0], others[i][1]).kind,
                         UNWIND_COMPLEX);
}

TEST(test_lr_serves_only_an_interrupted_frame)
{
    struct scene scene = {
        .rules = {LEAF, frame(UNWIND_SP, 16, 0)}, .lr = 0x110, .words = {0, ROOT}};
    assert_walk(scene, COMPLETE, 0, 0x10f, ROOT - 1);
    scene.rules[1] = LEAF;
    assert_walk(scene, BAD_UNWIND_INFO, 0, 0x10f);
    scene.lr = 0;
    assert_walk(scene, NO_UNWIND_INFO, 0);
}

TEST(test_slots_below_sp_have_been_restored)
{
    struct scene scene = {.rules = {frame(UNWIND_SP, 0, -16), frame(UNWIND_FP, 16, 0)},
                          .lr = 0x110,
                          .fp = WORD(4),
                          .words = {[5] = ROOT}};
    assert_walk(scene, COMPLETE, 0, 0x10f, ROOT - 1);
}

TEST(test_signal_frame_gives_a_leaf_its_lr)
{
    struct scene scene = {.rules = {LEAF, RULE(SIGNAL), LEAF},
                          .lr = 0x110,
                          .words = {[SIGNAL_WORD(0, PC)] = 0x200, [SIGNAL_WORD(0, LR)] = ROOT}};
    assert_walk(scene, COMPLETE, 0, 0x110, 0x200, ROOT - 1);

    assert_int_equal(UNWIND_SIGNAL_CONTEXT_AT, sizeof(siginfo_t));
    assert_int_equal(UNWIND_SIGNAL_REGISTERS_AT - UNWIND_SIGNAL_CONTEXT_AT,
                     offsetof(ucontext_t, uc_mcontext.regs));
    assert_int_equal(UNWIND_SIGNAL_PC_AT - UNWIND_SIGNAL_CONTEXT_AT,
                     offsetof(ucontext_t, uc_mcontext.pc));
}

static uint64_t signed_address(uint64_t address)
{
    for (uint64_t modifier = 0;; modifier++) {
        register uint64_t x17 __asm__("x17") = address;
        register uint64_t x16 __asm__("x16") = modifier;
        __asm__("hint #8 // pacia1716" : "+r"(x17) : "r"(x16));
        if (x17 != address)
            return x17;
    }
}

TEST(test_signatures_are_stripped)
{
    if (!(getauxval(AT_HWCAP) & HWCAP_PACA)) {
        print_message("this CPU has no pointer authentication\n");
        skip();
    }
    assert_int_equal(signed_address(ROOT) & ~unwind_signature_bits(), ROOT);

    struct unwind_row row = {
        .cfa = {.kind = UNWIND_IS_REGISTER, .number = UNWIND_REGISTER_SP, .offset = 16},
        .registers = {[UNWIND_REGISTER_PC] = SAVED_AT(-8)}};
    struct scene scene = {.rules = {LEAF, unwind_row_to_rule(&row)},
                          .rows = {NULL, &row},
                          .lr = signed_address(0x110),
                          .words = {0, signed_address(ROOT)}};
    assert_walk(scene, COMPLETE, 0, 0x10f, ROOT - 1);
    scene.rules[1].kind = UNWIND_COMPLEX;
    assert_walk(scene, COMPLETE, 0, 0x10f, ROOT - 1);
}

TEST(test_frame_record_does_not_give_sp)
{
    /* Both records lie at the bottom of their frames. A stale address lies above the first. */
    struct scene scene = {.rules = {RULE(FRAME_POINTER), unwind_rule_of(UNWIND_SP, 32, -32, -24)},
                          .fp = STACK,
                          .words = {WORD(10), 0x110, 0, ROOT + 8, [11] = ROOT}};
    assert_walk(scene, COMPLETE, 0, 0x10f, ROOT - 1);
    assert_int_equal(scene.stack.stack_pointers[2], WORD(14));

    scene.rules[1] = frame(UNWIND_SP, 16, 0);
    assert_walk(scene, NO_UNWIND_INFO, 0, 0x10f);
}

TEST(test_frame_that_holds_sve_vectors)
{
    /* sp + 16 + 8 * VG, as gcc writes it. */
    static const uint8_t size[] = {DW_OP_breg31, 0,         DW_OP_bregx,       46, 0,
                                   DW_OP_lit8,   DW_OP_mul, DW_OP_plus_uconst, 16, DW_OP_plus};
    struct unwind_row row = {
        .cfa = {.kind = UNWIND_IS_EXPRESSION, .expression = size, .expression_size = sizeof(size)},
        .registers = {[UNWIND_REGISTER_PC] = SAVED_AT(-8)}};
    struct scene scene = {.rules = {LEAF, unwind_row_to_rule(&row)},
                          .rows = {NULL, &row},
                          .lr = 0x110,
                          .vector_granules = 4,
                          .words = {[5] = ROOT}};
    assert_walk(scene, COMPLETE, 0, 0x10f, ROOT - 1);
    scene.vector_granules = 0;
    assert_walk(scene, BAD_UNWIND_INFO, 0, 0x10f);
}

#define ARCHITECTURE_TESTS                                          \
    cmocka_unit_test(test_rule_holds_its_offsets_or_is_complex),    \
        cmocka_unit_test(test_lr_serves_only_an_interrupted_frame), \
        cmocka_unit_test(test_slots_below_sp_have_been_restored),   \
        cmocka_unit_test(test_signal_frame_gives_a_leaf_its_lr),    \
        cmocka_unit_test(test_signatures_are_stripped),             \
        cmocka_unit_test(test_frame_record_does_not_give_sp),       \
        cmocka_unit_test(test_frame_that_holds_sve_vectors)
