/* Replays of stacks, hand-made and real. */
#include <dwarf.h>
#include <pthread.h>
#include <sys/auxv.h>

#include "object/unwind_table.h"
#include "tests/unit/code_image.h"
#include "tests/unit/random.h"
#include "tests/unit/system_files.h"
#include "unwind/expression.h"
#include "unwind/walk.h"

#if defined(__aarch64__)
#include "tests/unit/unwind/walk_aarch64.h"
#else
#include "tests/unit/unwind/walk_x86_64.h"
#endif

enum {
    SAVED_REGISTER = 3,
    OP_SP = DW_OP_breg0 + UNWIND_REGISTER_SP
};

TEST(test_saved_frame_pointer_serves_the_caller)
{
    struct scene scene = {.rules = {frame(UNWIND_SP, 24, -16), frame(UNWIND_FP, 16, 0)},
                          .words = {[1] = WORD(8), [2] = 0x110, [9] = ROOT}};
    assert_walk(scene, COMPLETE, 0, 0x10f, ROOT - 1);
    assert_int_equal(scene.stack.stack_pointers[1], WORD(3));
    assert_int_equal(scene.stack.stack_pointers[2], WORD(10));
}

TEST(test_noreturn_call_belongs_to_the_function_that_it_ends)
{
    struct scene scene = {.rules = {frame(UNWIND_SP, 8, 0), frame(UNWIND_SP, 16, 0), RULE(ROOT)},
                          .words = {0x200, 0, ROOT}};
    assert_walk(scene, COMPLETE, 0, 0x1ff, ROOT - 1);
}

TEST(test_stack_crosses_signal_frame)
{
    /* The signal came at the first byte of function 3, which must not be taken for function 2. */
    struct scene scene = {
        .rules = {frame(UNWIND_SP, 8, 0), RULE(SIGNAL), RULE(ROOT), frame(UNWIND_FP, 16, 0)},
        .words = {0x110, [SIGNAL_WORD(1, FP)] = WORD(88), [SIGNAL_WORD(1, SP)] = WORD(86),
                  [SIGNAL_WORD(1, PC)] = 0x300, [89] = ROOT}};
    assert_walk(scene, COMPLETE, 0, 0x110, 0x300, ROOT - 1);
    assert_int_equal(scene.stack.stack_pointers[2], WORD(86));
}

TEST(test_fiber_ends_at_its_trampoline_or_a_null_address)
{
    struct scene scene = {.rules = {frame(UNWIND_SP, 8, 0), RULE(FIBER_ROOT)}, .words = {0x200}};
    assert_walk(scene, COMPLETE, 0, 0x200);
    scene.words[0] = 0;
    assert_walk(scene, NULL_RETURN, 0);
    scene.words[0] = 0x200;
    scene.rules[1].kind = UNWIND_PLANTED;
    assert_walk(scene, PLANTED_RETURN, 0, 0x200);
}

TEST(test_frame_pointer_guess_takes_the_blame)
{
    struct scene scene = {.rules = {RULE(FRAME_POINTER)}, .fp = WORD(2), .words = {[3] = ROOT}};
    assert_walk(scene, COMPLETE, 0, ROOT - 1);
    scene.words[3] = 0xbad0;
    assert_walk(scene, NO_UNWIND_INFO, 0);
    scene.words[3] = 0;
    assert_walk(scene, NO_UNWIND_INFO, 0);
    scene.fp = 1;
    assert_walk(scene, NO_UNWIND_INFO, 0);
    scene.doubts[0] = UNWIND_UNREADABLE_FILE;
    assert_walk(scene, UNREADABLE_FILE, 0);
}

TEST(test_complex_rule_sees_a_register_that_an_inner_frame_saved)
{
    struct unwind_row inner = {
        .cfa = {.kind = UNWIND_IS_REGISTER, .number = UNWIND_REGISTER_SP, .offset = 16},
        .registers = {[SAVED_REGISTER] = {.kind = UNWIND_AT_OFFSET, .offset = -16},
                      [UNWIND_REGISTER_PC] = {.kind = UNWIND_AT_OFFSET, .offset = -8}}};
    struct unwind_row outer = inner;
    outer.cfa.number = SAVED_REGISTER;
    struct scene scene = {.rules = {unwind_row_to_rule(&inner), unwind_row_to_rule(&outer)},
                          .rows = {&inner, &outer},
                          .words = {WORD(10), 0x110, [11] = ROOT}};
    assert_int_equal(scene.rules[1].kind, UNWIND_COMPLEX);
    assert_walk(scene, COMPLETE, 0, 0x10f, ROOT - 1);

    /* The restart keeps the frames that were there before. */
    assert_int_equal(replay(&scene), UNWIND_COMPLETE);
    assert_int_equal(scene.stack.count, 6);

    scene.rows[0] = NULL;
    assert_walk(scene, BAD_UNWIND_INFO, 0, 0x10f);
}

TEST(test_complex_rule_sees_a_register_in_a_signal_frame)
{
    struct unwind_row row = {
        .cfa = {.kind = UNWIND_IS_REGISTER, .number = SAVED_REGISTER, .offset = 8},
        .registers = {[UNWIND_REGISTER_PC] = {.kind = UNWIND_AT_OFFSET, .offset = -8}}};
    struct scene scene = {.rules = {RULE(SIGNAL), RULE(COMPLEX)},
                          .rows = {NULL, &row},
                          .words = {[SIGNAL_WORD(0, PC)] = 0x110, [90] = ROOT}};
    for (unsigned i = 0; i < UNWIND_REGISTER_COUNT; i++) {
        if (unwind_signal_register(i) == SAVED_REGISTER)
            scene.words[SIGNAL_WORD(i, REGISTERS)] = WORD(90);
    }
    assert_walk(scene, COMPLETE, 0, 0x110, ROOT - 1);
}

TEST(test_short_stack_says_why)
{
    struct scene scene = {.rules = {frame(UNWIND_SP, 8 * WORDS + 8, 0)}, .words = {0xbad0}};
    assert_walk(scene, STACK_COPY_ENDED, 0);
    scene.rules[0].cfa_offset = 8;
    assert_walk(scene, UNKNOWN_MAPPING, 0);
    scene.pc = 0xbad0;
    assert_walk(scene, UNKNOWN_MAPPING, 0xbad0);

    struct scene loop = {.rules = {frame(UNWIND_FP, 16, 0)}, .fp = STACK, .words = {0, 0x10}};
    assert_int_equal(replay(&loop), UNWIND_TOO_DEEP);
    assert_int_equal(loop.stack.count, UNWIND_MAX_FRAMES);

    assert_string_equal(unwind_stop_name(UNWIND_COMPLETE), "");
    for (int stop = UNWIND_TOO_DEEP; stop < UNWIND_NEEDS_USER_SPACE; stop++)
        assert_string_not_equal(unwind_stop_name(stop), "unknown");
}

TEST(test_random_stacks_end_with_a_final_reason)
{
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        struct scene scene = {.fp = WORD(random_next(&seed) % WORDS)};
        for (int i = 0; i < FUNCTIONS; i++) {
            scene.rules[i].bits = random_next(&seed);
            scene.rules[i].kind %= UNWIND_COMPLEX + 2;
            scene.rules[i].cfa_offset = scene.rules[i].cfa_offset % 8 * 8;
            scene.rules[i].fp_offset = (int16_t)(scene.rules[i].fp_offset % 3 * 8);
        }
        for (int i = 0; i < WORDS; i++) {
            uint64_t any = random_next(&seed);
            scene.words[i] =
                (uint64_t[]){any, any % ROOT, WORD(any % WORDS)}[random_next(&seed) % 3];
        }
        assert_in_range(replay(&scene), UNWIND_COMPLETE, UNWIND_NEEDS_USER_SPACE - 1);
        assert_in_range(scene.stack.count, 1, UNWIND_MAX_FRAMES);
    }
}

/* With sp at a word that holds 0x1234, and a CFA of 100. */
static enum unwind_stop evaluate(struct bytes bytes, uint64_t *value)
{
    struct unwind_region region = {STACK, (const uint8_t *)&(uint64_t){0x1234}, sizeof(uint64_t)};
    struct unwind_registers registers = unwind_registers_of(&(struct unwind_state){.sp = STACK});
    struct unwind_location location = {.expression = bytes.data, .expression_size = bytes.size};
    return unwind_expression_evaluate(
        &location, &registers, &(struct unwind_memory){.regions = &region, .region_count = 1},
        &(uint64_t){100}, value);
}

static uint64_t value_of(struct bytes bytes)
{
    uint64_t value = 0;
    assert_int_equal(evaluate(bytes, &value), UNWIND_CONTINUE);
    return value;
}

TEST(test_expressions)
{
    assert_int_equal(value_of(BYTES(DW_OP_plus_uconst, 0x80, 1)), 228);
    assert_int_equal(value_of(BYTES(OP_SP, 0x78)), STACK - 8);
    assert_int_equal(value_of(BYTES(DW_OP_bregx, UNWIND_REGISTER_SP, 0x78)), STACK - 8);
    assert_int_equal(value_of(BYTES(OP_SP, 0, DW_OP_deref)), 0x1234);
    assert_int_equal(value_of(BYTES(OP_SP, 0, DW_OP_deref_size, 1)), 0x34);
    assert_int_equal(value_of(BYTES(DW_OP_const1s, 0xe0, DW_OP_and)), 96);
    assert_int_equal(value_of(BYTES(DW_OP_const2u, 0, 0x80)), 0x8000);
    assert_int_equal(value_of(BYTES(DW_OP_neg, DW_OP_lit7, DW_OP_div)), -14);
    assert_int_equal(value_of(BYTES(DW_OP_neg, DW_OP_lit2, DW_OP_shra)), -25);
    assert_int_equal(value_of(BYTES(DW_OP_neg, DW_OP_lit0, DW_OP_lt)), 1);
    assert_int_equal(value_of(BYTES(DW_OP_lit1, DW_OP_over, DW_OP_swap, DW_OP_minus)), 99);
    assert_int_equal(value_of(BYTES(DW_OP_lit1, DW_OP_lit2, DW_OP_rot, DW_OP_pick, 2)), 2);
    assert_int_equal(value_of(BYTES(DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_lit5)), 100);
    assert_int_equal(value_of(BYTES(DW_OP_lit0, DW_OP_bra, 1, 0, DW_OP_lit5)), 5);
}

TEST(test_bad_expressions)
{
    const struct bytes bad[] = {
        BYTES(DW_OP_drop),
        BYTES(DW_OP_rot),
        BYTES(DW_OP_const4u, 1),
        BYTES(DW_OP_breg3, 0),
        BYTES(DW_OP_lit0, DW_OP_div),
        BYTES(DW_OP_skip, 0xfd, 0xff),
        BYTES(DW_OP_skip, 9, 0),
        BYTES(DW_OP_dup, DW_OP_skip, 0xfc, 0xff),
        BYTES(DW_OP_dup, DW_OP_call2),
    };
    uint64_t value;
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        assert_int_equal(evaluate(bad[i], &value), UNWIND_BAD_UNWIND_INFO);
    assert_int_equal(evaluate(BYTES(DW_OP_deref), &value), UNWIND_UNREADABLE_STACK);

    uint64_t seed = 1;
    for (int round = 0; round < 100000; round++) {
        uint8_t bytes[12];
        for (size_t i = 0; i < sizeof(bytes); i++)
            bytes[i] = random_next(&seed) % (round % 2 ? 256 : DW_OP_lit31);
        enum unwind_stop stop = evaluate((struct bytes){bytes, round % sizeof(bytes)}, &value);
        assert_true(stop == UNWIND_CONTINUE || stop == UNWIND_BAD_UNWIND_INFO ||
                    stop == UNWIND_UNREADABLE_STACK);
    }
}

struct own_stack {
    struct unwind_registers registers;
    struct unwind_region copy;
    uint64_t returns[3];
    struct unwind_stack stack;
};

static enum unwind_stop own_rule(__attribute__((unused)) void *context,
                                 const struct unwind_state *state, union unwind_rule *rule)
{
    Dl_info info;
    struct link_map *map;
    uint64_t address = unwind_lookup_address(state);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (!dladdr1((void *)address, &info, (void **)&map, RTLD_DL_LINKMAP))
        return UNWIND_UNKNOWN_MAPPING;

    AUTO_OBJECT struct object *object = open_file(*map->l_name ? map->l_name : "/proc/self/exe");
    uint64_t offset;
    assert_true(object_offset_of(object, address - map->l_addr, &offset));
    bool inferred;
    struct unwind_table *table = unwind_table_new(object);
    *rule = unwind_table_rule(table, offset, state->after_call, &inferred);
    unwind_table_free(table);
    assert_false(inferred);
    return UNWIND_CONTINUE;
}

/* The copy runs over the sanitizer's guard bytes. */
__attribute__((noinline, no_sanitize_address)) static void capture(struct own_stack *own)
{
    pthread_attr_t attributes;
    void *base;
    size_t size;
    assert_int_equal(pthread_getattr_np(pthread_self(), &attributes), 0);
    pthread_attr_getstack(&attributes, &base, &size);
    pthread_attr_destroy(&attributes);

    ucontext_t context;
    getcontext(&context);
    struct unwind_state state = state_of_context(&context);
    own->registers = unwind_registers_of(&state);
    own->returns[0] = (uintptr_t)__builtin_return_address(0);

    size_t unused = state.sp - (uintptr_t)base;
    uint8_t *copy = xmalloc(size - unused);
    for (size_t i = unused; i < size; i++)
        copy[i - unused] = ((volatile uint8_t *)base)[i];
    own->copy = (struct unwind_region){state.sp, copy, size - unused};
}

__attribute__((noinline)) static void call_with_variable_frame(struct own_stack *own)
{
    volatile size_t size = 1000;
    volatile char *block = __builtin_alloca(size);
    capture(own);
    block[0] = 0;
    own->returns[1] = (uintptr_t)__builtin_return_address(0);
}

TEST(test_own_stack_reaches_its_root)
{
    AUTO_FREE struct own_stack *own = xcalloc(1, sizeof(*own));
    call_with_variable_frame(own);
    own->returns[2] = (uintptr_t)__builtin_return_address(0);

    assert_int_equal(unwind_walk(&own->registers,
                                 &(struct unwind_memory){.regions = &own->copy, .region_count = 1},
                                 &(struct unwind_code){.find_rule = own_rule}, &own->stack),
                     UNWIND_COMPLETE);
    for (size_t i = 0; i < ARRAY_SIZE(own->returns); i++)
        assert_int_equal(own->stack.addresses[i + 1], own->returns[i] - 1);
    assert_in_range(own->stack.addresses[own->stack.count - 1] - getauxval(AT_ENTRY), 1, 64);
    free((void *)own->copy.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_saved_frame_pointer_serves_the_caller),
        cmocka_unit_test(test_noreturn_call_belongs_to_the_function_that_it_ends),
        cmocka_unit_test(test_stack_crosses_signal_frame),
        cmocka_unit_test(test_fiber_ends_at_its_trampoline_or_a_null_address),
        cmocka_unit_test(test_frame_pointer_guess_takes_the_blame),
        cmocka_unit_test(test_complex_rule_sees_a_register_that_an_inner_frame_saved),
        cmocka_unit_test(test_short_stack_says_why),
        cmocka_unit_test(test_random_stacks_end_with_a_final_reason),
        cmocka_unit_test(test_expressions),
        cmocka_unit_test(test_bad_expressions),
        cmocka_unit_test(test_own_stack_reaches_its_root),
        cmocka_unit_test(test_complex_rule_sees_a_register_in_a_signal_frame),
        ARCHITECTURE_TESTS,
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
