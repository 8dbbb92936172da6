/* The cases of test_probe_site.c, in x86-64 code. */
#pragma once

#define ENDBR64 0xf3, 0x0f, 0x1e, 0xfa
#define TEST_RDI 0x48, 0x85, 0xff
#define SUB_RSP_8 0x48, 0x83, 0xec, 0x08
#define MOV_RDI_TO_RSI 0x48, 0x89, 0xfe
#define MOV_EDI_TO_ESI 0x89, 0xfe
#define CLEAR_EDI 0x31, 0xff
#define STORE_AT_RDI 0x48, 0x89, 0x07
#define PUSH_RBX 0x53
#define RET 0xc3
#define JZ(distance) 0x74, (uint8_t)(distance)
#define JMP(distance) 0xeb, (uint8_t)(distance)
#define CALL(distance) 0xe8, distance, 0, 0, 0
#define LEA_RAX(distance) 0x48, 0x8d, 0x05, distance, 0, 0, 0
#define LEA_RDX(distance) 0x48, 0x8d, 0x15, distance, 0, 0, 0
#define CMOVZ_RDX_TO_RAX 0x48, 0x0f, 0x44, 0xc2

TEST(test_probe_slides_to_the_first_emulated_instruction)
{
    assert_slides(BYTES(PUSH_RBX, RET), like_malloc, 0, "push");
    assert_slides(BYTES(ENDBR64, 0x41, 0x54, RET), like_malloc, 4, "push");
    assert_slides(BYTES(ENDBR64, TEST_RDI, JZ(0), RET), like_malloc, 7, "jz");
    assert_slides(BYTES(0x66, 0x90, 0x90, RET), like_malloc, 2, "nop");
}

TEST(test_only_a_free_slides_past_a_move_of_sp)
{
    assert_stays(BYTES(SUB_RSP_8, CALL(0), RET), like_malloc, "the stack pointer moves first");
    assert_slides(BYTES(SUB_RSP_8, CALL(0), RET), like_free, 4, "call");
}

TEST(test_probe_stays_before_side_effects)
{
    assert_stays(BYTES(STORE_AT_RDI, PUSH_RBX, RET), like_free, "memory is written first");
    assert_stays(BYTES(0x0f, 0x05, PUSH_RBX, RET), like_free, "control leaves first");
    assert_stays(BYTES(RET, PUSH_RBX), like_free, "control leaves first");
}

TEST(test_argument_is_read_from_a_whole_copy_or_not_at_all)
{
    const char *lost = "an argument is overwritten first";
    struct probe_needs flexible = {.arguments = 1, .stand_ins = 3};
    assert_stays(BYTES(MOV_RDI_TO_RSI, CLEAR_EDI, PUSH_RBX, RET), like_malloc, lost);
    assert_stays(BYTES(MOV_EDI_TO_ESI, CLEAR_EDI, PUSH_RBX, RET), flexible, lost);

    struct probe_site site = slide(BYTES(MOV_RDI_TO_RSI, CLEAR_EDI, PUSH_RBX, RET), flexible);
    assert_int_equal(site.address, CODE_AT + 5);
    assert_int_equal(site.arguments[0], 1);
}

TEST(test_probe_stays_out_of_loops)
{
    const char *why = "a jump leads past the entry";
    assert_stays(BYTES(ENDBR64, TEST_RDI, JZ(-5), RET), like_malloc, why);
    assert_stays(BYTES(ENDBR64, 0x90, JZ(-3), RET), like_malloc, why);
    /* add %rdx, %rax; jmp *%rax */
    assert_stays(BYTES(ENDBR64, 0x90, 0x48, 0x01, 0xd0, 0xff, 0xe0), like_malloc,
                 "a jump table may lead past the entry");
}

TEST(test_exits_follow_tail_jumps_short_of_other_probed_functions)
{
    AUTO_OBJECT struct object *object =
        code_image(BYTES(JZ(1), RET, JZ(3), JMP(2), RET, RET, RET), false);
    AUTO_PROBE_FILE struct probe_file file = {.object = object};
    table_set(&file.entries, CODE_AT + 8, true);

    AUTO_VECTOR probe_address_list exits = {0};
    assert_ok(probe_site_exits(&file, (struct probe_function){CODE_AT, 7}, &exits));
    assert_int_equal(exits.count, 2);
    assert_int_equal(exits.items[0], CODE_AT + 2);
    assert_int_equal(exits.items[1], CODE_AT + 9);
}

TEST(test_wrapper_forwards_on_every_path)
{
    assert_true(forwards_to_last_return(BYTES(ENDBR64, JMP(0), RET), false));
    assert_true(forwards_to_last_return(BYTES(CALL(1), RET, RET), false));
    assert_false(forwards_to_last_return(BYTES(TEST_RDI, JZ(5), CALL(1), RET, RET), false));
    assert_true(forwards_to_last_return(BYTES(TEST_RDI, JZ(5), CALL(1), RET, RET), true));
    assert_false(forwards_to_last_return(BYTES(JMP(-2), RET), false));
}

TEST(test_ifunc_gives_every_implementation)
{
    AUTO_VECTOR probe_function_list functions = {0};
    assert_ok(resolve(BYTES(LEA_RAX(12), LEA_RDX(6), CMOVZ_RDX_TO_RAX, RET, RET, RET), CODE_AT,
                      &functions));
    assert_int_equal(functions.count, 2);
    assert_int_equal(functions.items[0].address, CODE_AT + 19);
    assert_int_equal(functions.items[1].address, CODE_AT + 20);
}

TEST(test_symbol_that_cannot_be_placed_says_why)
{
    AUTO_VECTOR probe_function_list functions = {0};
    AUTO_ERROR struct error *opaque =
        resolve(BYTES(JZ(7), LEA_RAX(1), RET, RET), CODE_AT, &functions);
    assert_non_null(strstr(opaque->message, "IFUNC"));
    AUTO_ERROR struct error *outside = resolve(BYTES(RET), CODE_AT + 1, &functions);
    assert_non_null(strstr(outside->message, "no executable segment"));
    assert_int_equal(functions.count, 0);
}

#define POP_RBX 0x5b
#define TEST_RAX 0x48, 0x85, 0xc0
#define MOV_RBX_TO_RAX 0x48, 0x89, 0xd8
#define CLEAR_EBX 0x31, 0xdb
#define JNZ(distance) 0x75, (uint8_t)(distance)
#define JS(distance) 0x78, (uint8_t)(distance)

/* For the last byte, which is a `ret`. */
static probe_early_exit_list early_exits(struct bytes code)
{
    AUTO_OBJECT struct object *object = code_image(code, false);
    AUTO_PROBE_FILE struct probe_file file = {.object = object};
    probe_early_exit_list exits = {0};
    probe_site_early_exits(&file, (struct probe_function){CODE_AT, code.size},
                           CODE_AT + code.size - 1, &exits);
    return exits;
}

TEST(test_exit_moves_to_the_jumps_that_lead_there)
{
    enum {
        RBX_WORD = 5
    };
    AUTO_VECTOR probe_early_exit_list exits =
        early_exits(BYTES(PUSH_RBX, JNZ(4), JZ(-5), CLEAR_EBX, MOV_RBX_TO_RAX, POP_RBX, RET));
    const struct probe_early_exit right[] = {
        {CODE_AT + 1, PROBE_UNLESS_ZERO, RBX_WORD, 1},
        {CODE_AT + 3, PROBE_UNLESS_ZERO, PROBE_NULL_RESULT, 1},
    };
    assert_int_equal(exits.count, ARRAY_SIZE(right));
    for (size_t i = 0; i < ARRAY_SIZE(right); i++) {
        assert_int_equal(exits.items[i].address, right[i].address);
        assert_int_equal(exits.items[i].condition, right[i].condition);
        assert_int_equal(exits.items[i].result, right[i].result);
        assert_int_equal(exits.items[i].frame_words, right[i].frame_words);
    }

    /* A call, a store, another flag, and a way there with no jump at all. */
    const struct bytes others[] = {BYTES(PUSH_RBX, CALL(0), POP_RBX, RET),
                                   BYTES(TEST_RAX, JZ(-5), STORE_AT_RDI, RET),
                                   BYTES(TEST_RAX, JS(-5), RET), BYTES(PUSH_RBX, POP_RBX, RET)};
    for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
        AUTO_VECTOR probe_early_exit_list none = early_exits(others[i]);
        assert_int_equal(none.count, 0);
    }
}
