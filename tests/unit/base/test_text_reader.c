/* Lines from text files in each encoding, whole and in pieces. */
#include "base/text_reader.h"
#include "tests/unit/unit.h"

#define LITERAL(text) ((struct bytes){(const uint8_t *)(text), sizeof(text) - 1})

enum {
    MAX_LINE_BYTES = 12
};

static struct error *collect(void *lines, struct bytes line)
{
    buffer_append(lines, line.data, line.size);
    buffer_u8(lines, '|');
    return NULL;
}

/* Gives each line followed by '|', or else the error's message. */
static void read_in_pieces(struct bytes file, size_t step, bool keeps_controls, struct buffer *out)
{
    AUTO_TEXT_READER struct text_reader reader = {.max_line_bytes = MAX_LINE_BYTES,
                                                  .keeps_controls = keeps_controls};
    AUTO_ERROR struct error *error = NULL;
    for (size_t at = 0; at <= file.size && !error; at += step) {
        struct bytes piece = bytes_slice(file, at, MIN(step, file.size - at));
        error = text_reader_feed(&reader, piece, piece.size < step, collect, out);
    }
    if (error) {
        out->size = 0;
        buffer_text(out, error->message);
    }
}

static void assert_reads_as(struct bytes file, const char *expected)
{
    for (size_t step = 1; step <= file.size + 1; step++) {
        AUTO_BUFFER struct buffer result = {0};
        read_in_pieces(file, step, false, &result);
        assert_string_equal(buffer_string(&result), expected);
    }
}

TEST(test_each_kind_of_line_end_ends_one_line)
{
    assert_reads_as(LITERAL(""), "");
    assert_reads_as(LITERAL("a"), "a|");
    assert_reads_as(LITERAL("a\nb\r\n\r\nc\n\ne\r"), "a|b||c||e|");
    assert_reads_as(LITERAL("a\rb\r\rc\r"), "a|b||c|");
    assert_reads_as(LITERAL("123456789012\r\n123456789012\r\n"), "123456789012|123456789012|");
}

TEST(test_lone_cr_stays_in_a_line_that_ends_in_lf)
{
    assert_reads_as(LITERAL("a\rb\nc\rd\r\n"), "a\rb|c\rd|");
}

TEST(test_marked_text_reads_like_plain_utf8)
{
    assert_reads_as(LITERAL("\xef\xbb\xbfx\n\xef\xbb\xbfy\xff"), "x|y\xff|");
    assert_reads_as(LITERAL("\xff\xfex\0\r\0\n\0\x3d\xd8\x25\xdd"), "x|🔥|");
    assert_reads_as(LITERAL("\xfe\xff\0x\0\n\x65\xe5\0\n"), "x|日|");
}

TEST(test_what_is_no_text_is_refused_with_its_cause)
{
    assert_reads_as(LITERAL("x\0\n\0"),
                    "line 1 has a NUL byte, which is not text; " TEXT_READER_NUL_ADVICE);
    assert_reads_as(LITERAL("\xff\xfex\0y"), "it begins as UTF-16LE, but ends inside a character");
    assert_reads_as(LITERAL("\xfe\xff\xdd\x25\0x"),
                    "it begins as UTF-16BE, but holds an invalid character at byte 2");
    assert_reads_as(LITERAL("123456789012\n1234567890123\n"),
                    "line 2 is longer than the limit of 12 bytes");
}

TEST(test_controls_can_be_kept)
{
    AUTO_BUFFER struct buffer result = {0};
    read_in_pieces(LITERAL("\0\0a\nb\rc\n"), 3, true, &result);
    assert_int_equal(result.size, 8);
    assert_memory_equal(result.data, "\0\0a|b\rc|", result.size);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_kind_of_line_end_ends_one_line),
        cmocka_unit_test(test_lone_cr_stays_in_a_line_that_ends_in_lf),
        cmocka_unit_test(test_marked_text_reads_like_plain_utf8),
        cmocka_unit_test(test_what_is_no_text_is_refused_with_its_cause),
        cmocka_unit_test(test_controls_can_be_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
