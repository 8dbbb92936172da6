/* What BPF copies out of an interpreter: a first line, then a line table or a str's characters. */
#include "fuzz.h"
#include "runtime/cpython/lines.h"
#include "runtime/cpython/text.h"

static void find_lines(struct bytes table, uint32_t first_line)
{
    static const unsigned minors[] = {9, 10, 11};
    static const int32_t positions[] = {INT32_MIN, 0, 2, 10, 40, 300, INT32_MAX};
    for (size_t i = 0; i < ARRAY_SIZE(minors); i++) {
        for (size_t j = 0; j < ARRAY_SIZE(positions); j++)
            REQUIRE(cpython_line_at(minors[i], table, first_line, positions[j]) <= INT32_MAX);
    }
}

static void decode(struct bytes characters)
{
    for (uint32_t width = 0; width <= sizeof(uint32_t); width++) {
        AUTO_BUFFER struct buffer text = {0};
        bool is_text = cpython_text_decode((struct runtime_text){characters, width}, &text);
        REQUIRE(is_text || !text.size);
        REQUIRE(text.size <= 2 * characters.size && strlen(buffer_string(&text)) == text.size);
    }
}

void fuzz_python(struct bytes input)
{
    struct cursor cursor = cursor_over(input);
    uint32_t first_line = cursor_u32(&cursor);
    struct bytes rest = cursor_bytes(&cursor, cursor_left(&cursor));
    find_lines(rest, first_line);
    decode(rest);
}
