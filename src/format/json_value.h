/* Untrusted text and 64-bit numbers as jansson values, which the caller owns. */
#pragma once

#include <jansson.h>

#include "base/text.h"

/* Every JSON string of every format starts here. jansson takes only valid UTF-8. */
static inline json_t *json_value_string(const char *text,
                                        void (*escape)(struct buffer *out, const char *text))
{
    AUTO_BUFFER struct buffer valid = {0};
    escape(&valid, text);
    return json_stringn_nocheck(buffer_string(&valid), valid.size);
}

/* For data: only bytes that are not UTF-8 become \xNN. */
#define json_value_exact(text) json_value_string(text, text_utf8)
/* For display: control characters become \xNN too. */
#define json_value_printable(text) json_value_string(text, text_printable)

/* jansson's integers are signed, so a number from 2^63 on becomes a double. */
static inline json_t *json_value_number(uint64_t number)
{
    return number > INT64_MAX ? json_real((double)number) : json_integer((json_int_t)number);
}
