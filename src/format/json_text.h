/* JSON values for the formats that are too large to build in memory. Each appends to `out`. */
#pragma once

#include "base/buffer.h"

/* Untrusted text, made printable and so valid UTF-8, in quotes. */
void json_text_string(struct buffer *out, const char *text);
/* `,"key":"text"`, for any member but an object's first. */
void json_text_member(struct buffer *out, const char *key, const char *text);
void json_text_number(struct buffer *out, uint64_t number);
/* As milliseconds, without rounding. */
void json_text_milliseconds(struct buffer *out, uint64_t ns);

/* What goes before the element at `index`. */
static inline void json_text_comma(struct buffer *out, size_t index)
{
    if (index)
        buffer_u8(out, ',');
}
