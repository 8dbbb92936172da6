#include "profile/import/folded_line.h"
#include "unit.h"

static struct folded_line parse(const char *text)
{
    struct folded_line line;
    assert_ok(folded_line_parse((struct bytes){(const uint8_t *)text, strlen(text)}, &line));
    return line;
}

TEST(test_count_is_the_last_word)
{
    struct folded_line line = parse("  a;b c\t 2.5e1 \r");
    assert_int_equal(line.stack.size, strlen("a;b c"));
    assert_memory_equal(line.stack.data, "a;b c", line.stack.size);
    assert_true(line.count == 25);
    assert_false(line.has_two_counts);
    assert_true(parse("a 1 2").has_two_counts);
    assert_false(parse("a1 2").has_two_counts);
}

TEST(test_hash_begins_a_comment_or_a_thread)
{
    assert_true(parse("#").is_blank);
    assert_true(parse("#samples 3").is_blank);
    assert_true(parse("# a;b 3").is_blank);
    assert_false(parse("#1;main 3").is_blank);
}

TEST(test_only_python_files_make_interpreted_frames)
{
    static const struct {
        const char *text;
        enum frame_kind kind;
        const char *file;
        uint32_t line;
    } cases[] = {
        {"f (a (old)/b.py:12)", FRAME_RUNTIME, "a (old)/b.py", 12},
        {"<module> (<frozen os>)", FRAME_RUNTIME, "<frozen os>", 0},
        {"f (a.c:12)", FRAME_NATIVE, "", 0},
        {"call(void (*)(int))", FRAME_NATIVE, "", 0},
        {"f ()", FRAME_NATIVE, "", 0},
        {"_[k]", FRAME_NATIVE, "", 0},
    };
    AUTO_PROFILE struct profile profile;
    profile_init(&profile);
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        uint32_t id = folded_line_frame(&profile, cases[i].text);
        const struct profile_name *name = &profile.names.items[profile.frames.items[id].first_name];
        assert_int_equal(profile.frames.items[id].kind, cases[i].kind);
        assert_string_equal(profile_text(&profile, name->file), cases[i].file);
        assert_int_equal(name->line, cases[i].line);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_count_is_the_last_word),
        cmocka_unit_test(test_hash_begins_a_comment_or_a_thread),
        cmocka_unit_test(test_only_python_files_make_interpreted_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
