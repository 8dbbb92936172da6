/* The part of test_jumps.c that is written in x86-64 code. */
#pragma once

enum {
    NOP = 0x90
};

TEST(test_every_form_of_direct_jump_is_found)
{
    assert_one_jump(BYTES(0xeb, 0x00), 0, 2);                        /* jmp, to the very end */
    assert_one_jump(BYTES(NOP, 0x74, 0xfc), 1, -1);                  /* jz, to just before */
    assert_one_jump(BYTES(0xe9, 0x00, 0xf0, 0xff, 0xff), 0, -0xffb); /* jmp */
    assert_one_jump(BYTES(0x0f, 0x85, 0, 1, 0, 0), 0, 0x106);        /* jnz */
    assert_one_jump(BYTES(0xf2, 0xe9, 0, 1, 0, 0), 0, 0x106);        /* bnd jmp */
    assert_one_jump(BYTES(0xe3, 0x10), 0, 0x12);                     /* jrcxz */
}

TEST(test_nothing_else_is_a_jump_that_leaves)
{
    assert_no_jump(BYTES(0xe8, 0, 1, 0, 0));             /* call */
    assert_no_jump(BYTES(0xeb, 0xfe));                   /* jmp, to the first byte */
    assert_no_jump(BYTES(0xeb, 0x00, NOP));              /* jmp, to the last byte */
    assert_no_jump(BYTES(0xff, 0xe0));                   /* jmp *%rax */
    assert_no_jump(BYTES(0xff, 0x25, 0, 1, 0, 0));       /* jmp *0x100(%rip) */
    assert_no_jump(BYTES(0x48, 0x8d, 0x05, 0, 1, 0, 0)); /* lea 0x100(%rip), %rax */
    assert_no_jump(BYTES(0xb8, 0xeb, 0x10, 0xeb, 0x10)); /* mov $0x10eb10eb, %eax */
}

TEST(test_jump_is_found_once_wherever_pieces_meet)
{
    const uint8_t jump[] = {0x0f, 0x84, 0x00, 0x00, 0x01, 0x00};
    uint8_t code[JUMPS_PIECE_BYTES + 32];
    for (int64_t at = JUMPS_PIECE_BYTES - 32; at + sizeof(jump) <= sizeof(code); at++) {
        memset(code, NOP, sizeof(code));
        memcpy(code + at, jump, sizeof(jump));
        assert_one_jump((struct bytes){code, sizeof(code)}, at, at + 0x10006);
    }
}

TEST(test_errors_keep_what_was_found)
{
    assert_error_after_jump(BYTES(0x06, 0xeb, 0x10), 3, "the bytes at 0x400000 are no instruction");
    assert_error_after_jump(BYTES(0xeb, 0x10, 0xe9), 3, "the bytes at 0x400002 are no instruction");

    uint8_t code[JUMPS_PIECE_BYTES];
    memset(code, NOP, sizeof(code));
    code[0] = 0xeb;
    assert_error_after_jump((struct bytes){code, sizeof(code)}, THREE_PIECES,
                            "cannot read the code at 0x400ff1");
}
