#include "object/jumps.h"
#include "tests/unit/code_image.h"
#include "tests/unit/random.h"

enum {
    BASE = 0x400000,
    THREE_PIECES = 3 * JUMPS_PIECE_BYTES,
};

static bool read_code(const void *context, uint64_t address, uint8_t *bytes, size_t size)
{
    const struct bytes *code = context;
    assert_in_range(size, 1, JUMPS_PIECE_BYTES);
    if (address - BASE + size > code->size)
        return false;
    memcpy(bytes, code->data + (address - BASE), size);
    return true;
}

static struct error *scan(struct bytes code, size_t size, jump_list *jumps)
{
    return jumps_leaving((struct code_reader){read_code, &code},
                         (struct code_range){BASE, BASE + size}, jumps);
}

static void assert_one_jump(struct bytes code, int64_t from, int64_t to)
{
    AUTO_VECTOR jump_list jumps = {0};
    assert_ok(scan(code, code.size, &jumps));
    assert_int_equal(jumps.count, 1);
    assert_int_equal(jumps.items[0].from, BASE + from);
    assert_int_equal(jumps.items[0].to, BASE + to);
}

static void assert_no_jump(struct bytes code)
{
    AUTO_VECTOR jump_list jumps = {0};
    assert_ok(scan(code, code.size, &jumps));
    assert_int_equal(jumps.count, 0);
}

static void assert_error_after_jump(struct bytes code, size_t size, const char *message)
{
    AUTO_VECTOR jump_list jumps = {0};
    AUTO_ERROR struct error *error = scan(code, size, &jumps);
    assert_string_equal(error ? error->message : "no error", message);
    assert_int_equal(jumps.count, 1);
}

#ifdef __aarch64__
#include "tests/unit/capture/jumps_aarch64.h"
#else
#include "tests/unit/capture/jumps_x86_64.h"
#endif

TEST(test_random_bytes_give_only_jumps_that_leave)
{
    uint64_t seed = 1;
    uint8_t code[THREE_PIECES];
    struct code_range range = {BASE, BASE + sizeof(code)};
    for (int round = 0; round < 20; round++) {
        for (size_t i = 0; i < sizeof(code); i++)
            code[i] = (uint8_t)random_next(&seed);

        AUTO_VECTOR jump_list jumps = {0};
        error_free(scan((struct bytes){code, sizeof(code)}, sizeof(code), &jumps));
        assert_true(jumps.count > 0);
        vector_for_each (jump, &jumps)
            assert_true(code_range_has(range, jump->from) && !code_range_has(range, jump->to));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_form_of_direct_jump_is_found),
        cmocka_unit_test(test_nothing_else_is_a_jump_that_leaves),
        cmocka_unit_test(test_jump_is_found_once_wherever_pieces_meet),
        cmocka_unit_test(test_errors_keep_what_was_found),
        cmocka_unit_test(test_random_bytes_give_only_jumps_that_leave),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
