#include "format/json_text.h"

#include <inttypes.h>

#include "base/clock.h"
#include "format/json_value.h"

static int append(const char *text, size_t size, void *out)
{
    buffer_append(out, text, size);
    return 0;
}

void json_text_string(struct buffer *out, const char *text)
{
    json_auto_t *value = json_value_printable(text);
    if (json_dump_callback(value, append, out, JSON_ENCODE_ANY))
        memory_exhausted();
}

void json_text_member(struct buffer *out, const char *key, const char *text)
{
    buffer_text(out, ",\"");
    buffer_text(out, key);
    buffer_text(out, "\":");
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
