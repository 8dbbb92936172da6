#include "symbol/kallsyms.h"
#include "tests/unit/unit.h"

#define KALLSYMS CLEANUP(kallsyms_deinit) struct kallsyms

static struct error *parse(struct kallsyms *kallsyms, const char *text)
{
    return kallsyms_parse(kallsyms, (struct bytes){(const uint8_t *)text, strlen(text)});
}

static const char *name_at(const struct kallsyms *kallsyms, uint64_t address)
{
    uint64_t start;
    const char *name = kallsyms_find(kallsyms, address, &start);
    return name ? name : "";
}

TEST(test_only_text_has_names)
{
    KALLSYMS kallsyms = {0};
    assert_ok(parse(&kallsyms, "0000000000000000 A fixed_percpu_data\n"
                               "ffffffff81000000 T _stext\n"
                               "ffffffff81000000 T startup_64\n"
                               "ffffffff81002000 t __pfx_schedule\n"
                               "ffffffff81002010 t schedule.isra.0\n"
                               "ffffffff81002100 T _etext\n"
                               "ffffffff82000000 D jiffies\n"));

    assert_string_equal(name_at(&kallsyms, 0x10), "");
    assert_string_equal(name_at(&kallsyms, 0xffffffff81001fff), "startup_64");
    assert_string_equal(name_at(&kallsyms, 0xffffffff81002008), "");
    assert_string_equal(name_at(&kallsyms, 0xffffffff810020ff), "schedule");
    assert_string_equal(name_at(&kallsyms, 0xffffffff81002100), "");
    assert_string_equal(name_at(&kallsyms, 0xffffffff82000000), "");
}

TEST(test_no_name_reaches_past_its_module)
{
    KALLSYMS kallsyms = {0};
    assert_ok(parse(&kallsyms, "ffffffffc0009000 t b_only\t[b]\n"
                               "ffffffffc0002100 t a_last\t[a]\n"
                               "ffffffffc0005000 d a_data\t[a]\n"
                               "ffffffffc0000000 t a_first\t[a]\n"));

    assert_string_equal(name_at(&kallsyms, 0xffffffffc00020ff), "a_first");
    assert_string_equal(name_at(&kallsyms, 0xffffffffc0002fff), "a_last");
    assert_string_equal(name_at(&kallsyms, 0xffffffffc0003000), "");
    assert_string_equal(name_at(&kallsyms, 0xffffffffc0009010), "b_only");
    assert_string_equal(name_at(&kallsyms, 0xffffffffc000a000), "");
}

TEST(test_aliases_give_the_name_that_the_kernel_prints)
{
    KALLSYMS kallsyms = {0};
    assert_ok(parse(&kallsyms, "2000 T memset\n2000 T __memset\n"
                               "1000 T _stext\n1000 T startup_64\n1000 t start\n"));

    assert_string_equal(name_at(&kallsyms, 0x1000), "startup_64");
    assert_string_equal(name_at(&kallsyms, 0x2000), "memset");
}

TEST(test_an_edited_copy_reads_like_a_clean_one)
{
    KALLSYMS kallsyms = {0};
    assert_ok(parse(&kallsyms, "\xef\xbb\xbf"
                               "0xFFFFFFFF8100A000 T first\r\n\r\n\nnot a symbol\n"
                               "1ffffffff8100a008 T too_wide\n"
                               "  0Xffffffff8100a010\tt   second \r\nFFFFFFFF8100A020 T third"));

    assert_string_equal(name_at(&kallsyms, 0xffffffff8100a00f), "first");
    assert_string_equal(name_at(&kallsyms, 0xffffffff8100a010), "second");
    assert_string_equal(name_at(&kallsyms, 0xffffffff8100a020), "third");
}

TEST(test_hidden_addresses_are_an_error_that_names_the_setting)
{
    KALLSYMS kallsyms = {0};
    AUTO_ERROR struct error *error =
        parse(&kallsyms, "0000000000000000 T first\n0000000000000000 t second\n");

    assert_non_null(error);
    assert_non_null(strstr(error->message, "kptr_restrict"));
    assert_string_equal(name_at(&kallsyms, 0xffffffff81000000), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_text_has_names),
        cmocka_unit_test(test_no_name_reaches_past_its_module),
        cmocka_unit_test(test_aliases_give_the_name_that_the_kernel_prints),
        cmocka_unit_test(test_an_edited_copy_reads_like_a_clean_one),
        cmocka_unit_test(test_hidden_addresses_are_an_error_that_names_the_setting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
