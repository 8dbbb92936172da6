#include "format/json_text.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"

void json_text_string(struct buffer *out, const char *text)
{
    AUTO_BUFFER struct buffer printable = {0};
    text_printable(&printable, text);

    buffer_u8(out, '"');
    for (const char *at = buffer_string(&printable); *at; at++) {
        if (*at == '"' || *at == '\\')
            buffer_u8(out, '\\');
        buffer_u8(out, *at);
    }
    buffer_u8(out, '"');
}

void json_text_member(struct buffer *out, const char *key, const char *text)
{
    buffer_format(out, ",\"%s\":", key);
    json_text_string(out, text);
}

/* Most of a large file is numbers, and printf would take most of its time. */
void json_text_number(struct buffer *out, uint64_t number)
{
    char digits[sizeof("18446744073709551615")];
    size_t start = sizeof(digits);
    do
        digits[--start] = (char)('0' + number % 10);
    while (number /= 10);
    buffer_append(out, digits + start, sizeof(digits) - start);
}

void json_text_milliseconds(struct buffer *out, uint64_t ns)
{
    buffer_format(out, "%" PRIu64 ".%06" PRIu64, ns / NS_PER_MS, ns % NS_PER_MS);
}
