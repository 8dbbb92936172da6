#include "runtime/cpython/lines.h"
#include "runtime/runtime.h"
#include "unit.h"

#define BYTES_OF(type, ...) \
    ((struct bytes){(const uint8_t *)(type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})})
#define TEXT_OF(type, ...) ((struct runtime_text){BYTES_OF(type, __VA_ARGS__), sizeof(type)})
#define TABLE(...) BYTES_OF(uint8_t, __VA_ARGS__)

static void assert_decodes(struct runtime_text text, const char *expected)
{
    AUTO_BUFFER struct buffer out = {0};
    assert_true(cpython_runtime.decode_text(NULL, text, &out));
    assert_int_equal(out.size, strlen(expected));
    assert_string_equal(buffer_string(&out), expected);
}

static void assert_refused(struct runtime_text text)
{
    AUTO_BUFFER struct buffer out = {0};
    buffer_text(&out, "before");
    assert_false(cpython_runtime.decode_text(NULL, text, &out));
    assert_string_equal(buffer_string(&out), "before");
}

TEST(test_text_of_every_width_becomes_utf8)
{
    assert_decodes((struct runtime_text){.character_bytes = 1}, "");
    assert_decodes(TEXT_OF(uint8_t, 'a', 0x7f, 0x80, 0xe9), "a\x7f\xc2\x80é");
    assert_decodes(TEXT_OF(uint16_t, 0x7ff, 0x800, 0x751f), "\xdf\xbf\xe0\xa0\x80生");
    assert_decodes(TEXT_OF(uint32_t, 0x10000, 0x10ffff), "\xf0\x90\x80\x80\xf4\x8f\xbf\xbf");
}

TEST(test_escaped_bytes_of_a_file_name_come_back)
{
    assert_decodes(TEXT_OF(uint16_t, 0xdc80, 0xdcff, '.'), "\x80\xff.");
}

TEST(test_impossible_text_is_refused_and_leaves_nothing)
{
    assert_refused(TEXT_OF(uint8_t, 'a', 0));
    assert_refused(TEXT_OF(uint16_t, 'a', 0xd800));
    assert_refused(TEXT_OF(uint16_t, 'a', 0xdc00));
    assert_refused(TEXT_OF(uint16_t, 'a', 0xdfff));
    assert_refused(TEXT_OF(uint32_t, 'a', 0x110000));
    assert_refused((struct runtime_text){TABLE('a', 0, 'b'), 2});
    assert_refused((struct runtime_text){TABLE('a', 0, 0), 3});
    assert_refused((struct runtime_text){TABLE('a'), 0});
}

TEST(test_only_the_interpreters_own_code_is_a_shim)
{
    assert_true(cpython_runtime.is_shim(NULL, "__init__", "__init__"));
    assert_true(cpython_runtime.is_shim(NULL, "<interpreter trampoline>", "<shim>"));
    assert_false(cpython_runtime.is_shim(NULL, "__init__", "__init__.py"));
    assert_false(cpython_runtime.is_shim(NULL, "<module>", "__init__"));
}

TEST(test_frame_that_has_not_begun_is_on_its_first_line)
{
    assert_int_equal(cpython_line_at(9, TABLE(0, 1), 7, -1), 7);
    assert_int_equal(cpython_line_at(10, TABLE(2, 1), 7, -2), 7);
    assert_int_equal(cpython_line_at(11, TABLE(0xd8, 0, 0), 7, -2), 7);
}

TEST(test_position_past_the_table_has_no_line)
{
    assert_int_equal(cpython_line_at(10, TABLE(2, 1), 7, 0), 8);
    assert_int_equal(cpython_line_at(10, TABLE(2, 1), 7, 2), 0);
    assert_int_equal(cpython_line_at(11, TABLE(0xd8, 0, 0), 7, 0), 8);
    assert_int_equal(cpython_line_at(11, TABLE(0xd8, 0, 0), 7, 2), 0);
    assert_int_equal(cpython_line_at(11, (struct bytes){0}, 7, INT32_MAX), 0);
}

TEST(test_damaged_table_gives_no_line)
{
    /* Cut off */
    assert_int_equal(cpython_line_at(9, TABLE(0, 1, 2), 7, 4), 0);
    assert_int_equal(cpython_line_at(10, TABLE(2, 1, 2), 7, 2), 0);
    assert_int_equal(cpython_line_at(11, TABLE(0xe8, 0x42), 7, 0), 0);
    assert_int_equal(cpython_line_at(11, TABLE(0xe8, 0x80, 0), 7, 0), 0);
    /* No start of a location, and a number without end */
    assert_int_equal(cpython_line_at(11, TABLE(0x58, 0, 0), 7, 0), 0);
    assert_int_equal(cpython_line_at(11, TABLE(0xe8, 64, 64, 64, 64, 64, 64, 0), 7, 0), 0);
    /* Before line 1, and past the last line that an int can hold */
    assert_int_equal(cpython_line_at(9, TABLE(0, 0xf0), 7, 0), 0);
    assert_int_equal(cpython_line_at(10, TABLE(2, 0xf0), 7, 0), 0);
    assert_int_equal(cpython_line_at(11, TABLE(0xe8, 0x21), 7, 0), 0);
    assert_int_equal(cpython_line_at(11, TABLE(0xd8, 0, 0), INT32_MAX, 0), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_text_of_every_width_becomes_utf8),
        cmocka_unit_test(test_escaped_bytes_of_a_file_name_come_back),
        cmocka_unit_test(test_impossible_text_is_refused_and_leaves_nothing),
        cmocka_unit_test(test_only_the_interpreters_own_code_is_a_shim),
        cmocka_unit_test(test_frame_that_has_not_begun_is_on_its_first_line),
        cmocka_unit_test(test_position_past_the_table_has_no_line),
        cmocka_unit_test(test_damaged_table_gives_no_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
