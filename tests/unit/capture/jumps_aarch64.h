/* The part of test_jumps.c that is written in arm64 code. */
#pragma once

static const uint32_t NOP = 0xd503201f;

static void fill_with_nops(uint8_t *code, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(NOP))
        memcpy(code + at, &NOP, sizeof(NOP));
}

TEST(test_every_form_of_direct_jump_is_found)
{
    assert_one_jump(ASSEMBLED("b . + 4"), 0, 4);
    assert_one_jump(ASSEMBLED("b . - 0x8000000"), 0, -0x8000000);
    assert_one_jump(ASSEMBLED("nop; b.eq . - 8"), 4, -4);
    assert_one_jump(ASSEMBLED("cbz x1, . + 0xffffc"), 0, 0xffffc);
    assert_one_jump(ASSEMBLED("cbnz w1, . - 0x100000"), 0, -0x100000);
    assert_one_jump(ASSEMBLED("tbz x1, #63, . + 0x7ffc"), 0, 0x7ffc);
    assert_one_jump(ASSEMBLED("tbnz w1, #31, . - 0x8000"), 0, -0x8000);
}

TEST(test_nothing_else_is_a_jump_that_leaves)
{
    assert_no_jump(ASSEMBLED("bl . + 0x100"));
    assert_no_jump(ASSEMBLED("b ."));
    assert_no_jump(ASSEMBLED("b . + 4; nop"));
    assert_no_jump(ASSEMBLED("br x1; ret; retaa"));
    assert_no_jump(ASSEMBLED("adr x0, . + 0x100; ldr x0, . + 0x100"));
}

TEST(test_jump_is_found_once_wherever_pieces_meet)
{
    struct bytes jump = ASSEMBLED("b.eq . + 0x10000");
    uint8_t code[JUMPS_PIECE_BYTES + 8];
    for (int64_t at = JUMPS_PIECE_BYTES - 8; at < (int64_t)sizeof(code); at += sizeof(NOP)) {
        fill_with_nops(code, sizeof(code));
        memcpy(code + at, jump.data, jump.size);
        assert_one_jump((struct bytes){code, sizeof(code)}, at, at + 0x10000);
    }
}

TEST(test_errors_keep_what_was_found)
{
    struct bytes jump = ASSEMBLED("b . - 4; nop");
    assert_error_after_jump(jump, 6, "the bytes at 0x400004 are no instruction");

    uint8_t code[JUMPS_PIECE_BYTES];
    fill_with_nops(code, sizeof(code));
    memcpy(code, jump.data, jump.size);
    assert_error_after_jump((struct bytes){code, sizeof(code)}, THREE_PIECES,
                            "cannot read the code at 0x401000");
}
