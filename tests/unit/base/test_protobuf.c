/* The wire format, and the one message that hotwick reads in it. */
#include "base/protobuf.h"
#include "push/encoders.h"
#include "tests/unit/unit.h"

#define BYTES(text) ((struct bytes){(const uint8_t *)(text), sizeof(text) - 1})

TEST(test_nested_messages_get_lengths_of_any_size)
{
    static const uint8_t zeros[200];
    AUTO_BUFFER struct buffer out = {0};
    size_t outer = protobuf_begin(&out, 1);
    protobuf_end(&out, protobuf_begin(&out, 2));
    protobuf_number(&out, 3, 0);
    protobuf_number(&out, 16, 150);
    protobuf_bytes(&out, 4, (struct bytes){zeros, sizeof(zeros)});
    protobuf_end(&out, outer);

    struct bytes head = BYTES("\x0a\xd1\x01\x12\x00\x80\x01\x96\x01\x22\xc8\x01");
    assert_int_equal(out.size, head.size + sizeof(zeros));
    assert_memory_equal(out.data, head.data, head.size);
}

TEST(test_partial_success_is_found_among_unknown_fields)
{
    struct push_remark remark;
    push_otlp_read_reply(BYTES("\x15xxxx\x19xxxxxxxx\x0a\x0a\x18\x07\x08\x03\x12\x04more"),
                         &remark);
    assert_int_equal(remark.rejected_profiles, 3);
    assert_string_equal(remark.message, "more");
    free(remark.message);
}

TEST(test_empty_and_damaged_replies_say_nothing)
{
    const struct bytes replies[] = {
        {0},
        BYTES("\x0a\x00"),
        BYTES("\x0a\x7f\x08\x03"),
        BYTES("\x0a\x03\x12\x7fx"),
        BYTES("\x0a\x0b\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"),
        BYTES("\x08\x05"),
        BYTES("<html>OK</html>"),
        BYTES("{}"),
    };
    for (size_t i = 0; i < ARRAY_SIZE(replies); i++) {
        struct push_remark remark;
        push_otlp_read_reply(replies[i], &remark);
        assert_int_equal(remark.rejected_profiles, 0);
        assert_null(remark.message);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_nested_messages_get_lengths_of_any_size),
        cmocka_unit_test(test_partial_success_is_found_among_unknown_fields),
        cmocka_unit_test(test_empty_and_damaged_replies_say_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
