#pragma once

#include "base/bytes.h"

/* Writes 2 * size lower-case digits and a NUL. */
static inline void hex_encode(char *out, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        *out++ = "0123456789abcdef"[bytes[i] >> 4];
        *out++ = "0123456789abcdef"[bytes[i] & 15];
    }
    *out = 0;
}

/* Steps over a hex number, with or without "0x". False if there is no digit, or it overflows. */
static inline bool hex_read(struct cursor *cursor, uint64_t *value)
{
    if (!cursor_accept(cursor, "0x"))
        cursor_accept(cursor, "0X");

    size_t start = cursor->position;
    for (*value = 0; cursor_left(cursor); cursor->position++) {
        unsigned digit = cursor->data[cursor->position] - '0';
        unsigned letter = (cursor->data[cursor->position] | ' ') - 'a';
        if (digit > 9 && letter > 'f' - 'a')
            break;
        if (*value > UINT64_MAX >> 4)
            return false;
        *value = *value << 4 | (digit > 9 ? letter + 10 : digit);
    }
    return cursor->position > start;
}
