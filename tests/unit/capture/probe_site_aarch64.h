/* The cases of test_probe_site.c, in arm64 code. */
#pragma once

#define PUSH "stp x29, x30, [sp, -16]!;"

TEST(test_probe_slides_to_the_first_emulated_instruction)
{
    assert_slides(ASSEMBLED("ret"), like_malloc, 0, "ret");
    assert_slides(ASSEMBLED("bti c; cbz x0, 1f; 1: ret"), like_malloc, 4, "cbz");
    assert_slides(ASSEMBLED("nop; cmp x0, 9; b.hi 1f; 1: ret"), like_malloc, 8, "b.cond");
    assert_slides(ASSEMBLED("mrs x9, tpidr_el0; adr x10, .; ret"), like_malloc, 4, "adr");
}

TEST(test_only_a_free_slides_past_a_move_of_sp)
{
    assert_stays(ASSEMBLED(PUSH "bl 1f; 1: ret"), like_malloc, "the stack pointer moves first");
    assert_stays(ASSEMBLED("paciasp; cbz x0, 1f; 1: ret"), like_malloc,
                 "the return address is signed or copied first");
    assert_slides(ASSEMBLED("paciasp;" PUSH "bl 1f; 1: ret"), like_free, 8, "bl");
}

TEST(test_probe_stays_before_side_effects)
{
    assert_stays(ASSEMBLED("str x1, [x0]; ret"), like_free, "memory is written first");
    assert_stays(ASSEMBLED("swp x1, x2, [x0]; ret"), like_free, "memory is written first");
    assert_stays(ASSEMBLED("svc 0; ret"), like_free, "control leaves first");
    assert_stays(ASSEMBLED("ldxr x1, [x0]; cbz x1, 1f; 1: ret"), like_free, "control leaves first");
}

TEST(test_argument_is_read_from_a_whole_copy_or_not_at_all)
{
    const char *lost = "an argument is overwritten first";
    struct probe_needs flexible = {.arguments = 1, .stand_ins = 3};
    assert_stays(ASSEMBLED("mov x1, x0; mov x0, 0; ret"), like_malloc, lost);
    assert_stays(ASSEMBLED("mov w1, w0; mov x0, 0; ret"), flexible, lost);

    struct probe_site site = slide(ASSEMBLED("mov x1, x0; mov x0, 0; ret"), flexible);
    assert_int_equal(site.address, CODE_AT + 8);
    assert_int_equal(site.arguments[0], 1);
}

TEST(test_probe_stays_out_of_loops)
{
    assert_stays(ASSEMBLED("bti c; 1: cmp x0, 1; b.ne 1b; ret"), like_malloc,
                 "a jump leads past the entry");
    assert_stays(ASSEMBLED("nop; adr x1, .; add x1, x1, w0, sxtb 2; br x1"), like_malloc,
                 "a jump table may lead past the entry");
}

TEST(test_exits_follow_tail_jumps_short_of_other_probed_functions)
{
    AUTO_OBJECT struct object *object =
        code_image(ASSEMBLED("b.eq 1f; ret; 1: b.eq 2f; b 3f; ret; 2: ret; 3: ret; retaa"), false);
    AUTO_PROBE_FILE struct probe_file file = {.object = object};
    table_set(&file.entries, CODE_AT + 20, true);

    AUTO_VECTOR probe_address_list exits = {0};
    assert_ok(probe_site_exits(&file, (struct probe_function){CODE_AT, 16}, &exits));
    assert_int_equal(exits.count, 2);
    assert_int_equal(exits.items[0], CODE_AT + 4);
    assert_int_equal(exits.items[1], CODE_AT + 24);

    AUTO_ERROR struct error *refused =
        probe_site_exits(&file, (struct probe_function){CODE_AT + 28, 4}, &exits);
    assert_non_null(strstr(refused->message, "takes no probe"));
}

TEST(test_wrapper_forwards_on_every_path)
{
    assert_true(forwards_to_last_return(ASSEMBLED("bti c; b 1f; 1: ret"), false));
    assert_true(forwards_to_last_return(ASSEMBLED("bl 1f; ret; 1: ret"), false));
    assert_false(forwards_to_last_return(ASSEMBLED("cbz x0, 1f; bl 2f; 1: ret; 2: ret"), false));
    assert_true(forwards_to_last_return(ASSEMBLED("cbz x0, 1f; bl 2f; 1: ret; 2: ret"), true));
    assert_true(forwards_to_last_return(ASSEMBLED("cbnz x0, 1f; ret; 1: b 2f; 2: ret"), true));
    assert_false(forwards_to_last_return(ASSEMBLED("cbz x1, 1f; bl 2f; 1: ret; 2: ret"), true));
    assert_false(forwards_to_last_return(ASSEMBLED("b .; ret"), false));
}

TEST(test_ifunc_gives_every_implementation)
{
    /* The first word is `adrp x0, 0`, which no assembler would leave as it is. */
    struct bytes code = ASSEMBLED(".inst 0x90000000; add x0, x0, 0x214; adr x1, 1f;"
                                  "csel x0, x0, x1, eq; ret; ret; 1: ret");
    AUTO_VECTOR probe_function_list functions = {0};
    assert_ok(resolve(code, CODE_AT, &functions));
    assert_int_equal(functions.count, 2);
    assert_int_equal(functions.items[0].address, CODE_AT + 20);
    assert_int_equal(functions.items[1].address, CODE_AT + 24);
}

TEST(test_symbol_that_cannot_be_placed_says_why)
{
    AUTO_VECTOR probe_function_list functions = {0};
    AUTO_ERROR struct error *opaque =
        resolve(ASSEMBLED("b.eq 1f; adr x0, 2f; 1: ret; 2: ret"), CODE_AT, &functions);
    assert_non_null(strstr(opaque->message, "IFUNC"));
    AUTO_ERROR struct error *outside = resolve(ASSEMBLED("ret"), CODE_AT + 4, &functions);
    assert_non_null(strstr(outside->message, "no executable segment"));
    assert_int_equal(functions.count, 0);
}
