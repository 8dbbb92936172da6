/* Text for people, and values from them. */
#include "base/text.h"
#include "cli/options.h"
#include "tests/unit/unit.h"

static void assert_becomes(void (*convert)(struct buffer *, const char *), const char *text,
                           const char *expected)
{
    AUTO_BUFFER struct buffer out = {0};
    convert(&out, text);
    assert_string_equal(buffer_string(&out), expected);
}

/* 0 if the text is refused. */
static uint64_t parsed(option_parser *parse, const char *text)
{
    uint64_t value = 0;
    error_free(parse(text, &value));
    return value;
}

TEST(test_only_well_formed_utf8_is_printable)
{
    assert_becomes(text_printable, "é日🔥", "é日🔥");
    assert_becomes(text_printable, "\xc0\xaf", "\\xc0\\xaf");
    assert_becomes(text_printable, "\xed\xa0\x80", "\\xed\\xa0\\x80");
    assert_becomes(text_printable, "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80");
    assert_becomes(text_printable, "\t\x7f\xe6\x97", "\\x09\\x7f\\xe6\\x97");
    assert_becomes(text_utf8, "\t\xff", "\t\\xff");
}

TEST(test_shell_word_is_quoted_only_where_needed)
{
    assert_becomes(text_shell_word, "out/a-1.hwk", "out/a-1.hwk");
    assert_becomes(text_shell_word, "it's $x", "'it'\\''s $x'");
    assert_becomes(text_shell_word, "", "''");
}

TEST(test_wide_characters_take_two_cells)
{
    AUTO_BUFFER struct buffer out = {0};
    assert_int_equal(text_fit(&out, "日本語", 4), 3);
    assert_int_equal(text_fit(&out, "日本語", 6), 6);
    assert_string_equal(buffer_string(&out), "日…日本語");
}

TEST(test_widths_follow_unicode)
{
    assert_int_equal(text_width("a…µ←█─"), 6);
    assert_int_equal(text_width("⚡🀄"), 4);
    assert_int_equal(text_width("e\u0301ที่"), 2); /* combining marks */
    assert_int_equal(text_width("काम"), 3);      /* a spacing mark */
    assert_int_equal(text_width("ｱ\xff"), 2);
}

TEST(test_rounding_hides_neither_a_little_nor_a_lack)
{
    assert_string_equal(text_share(99999, 100000).text, "99.9%");
    assert_string_equal(text_share(1, 100000).text, "<0.1%");
    assert_string_equal(text_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
    assert_string_equal(text_size(999999).text, "1.0 MB");
}

TEST(test_durations_and_sizes_read_as_people_write_them)
{
    assert_int_equal(parsed(option_duration, "30"), 30000000000);
    assert_int_equal(parsed(option_duration, ".5"), 500000000);
    assert_int_equal(parsed(option_duration, " 500 MS\r"), 500000000);
    assert_int_equal(parsed(option_duration, "2m"), 120000000000);
    assert_int_equal(parsed(option_size, "256k"), 262144);
    assert_int_equal(parsed(option_size, "1.5MiB"), 1572864);

    const char *refused[] = {"", "0", "-1", "1,5", "1.2.3", "0x10", "nan", "s", "9999999999h"};
    for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
        assert_int_equal(parsed(option_duration, refused[i]), 0);
}

TEST(test_option_tables_combine_and_stop_at_the_command)
{
    static const struct option_spec flags[] = {{'a', "all", NULL, "", option_flag, 0}, {0}};
    static const struct option_spec times[] = {{'d', "for", "T", "", option_duration, 0}, {0}};
    bool all = false;
    uint64_t duration = 0;
    struct command_line line = {
        .groups = {{.table = flags, .target = &all}, {.table = times, .target = &duration}},
        .stop_at_operand = true,
    };

    char *arguments[] = {"record", "-ad5ns", "ls", "-l", NULL};
    assert_ok(options_parse(&line, 4, arguments));
    assert_true(all);
    assert_int_equal(duration, 5);
    assert_int_equal(line.operand_count, 2);
    assert_string_equal(line.operands[1], "-l");
    assert_null(line.operands[2]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_well_formed_utf8_is_printable),
        cmocka_unit_test(test_shell_word_is_quoted_only_where_needed),
        cmocka_unit_test(test_wide_characters_take_two_cells),
        cmocka_unit_test(test_widths_follow_unicode),
        cmocka_unit_test(test_rounding_hides_neither_a_little_nor_a_lack),
        cmocka_unit_test(test_durations_and_sizes_read_as_people_write_them),
        cmocka_unit_test(test_option_tables_combine_and_stop_at_the_command),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
