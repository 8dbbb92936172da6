#include "base/base64.h"

#include "base/memory.h"

enum {
    GROUP_BYTES = 3,
    GROUP_DIGITS = 4,
    DIGIT_BITS = 6,
};

void base64_encode(struct buffer *out, struct bytes bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t start = 0; start < bytes.size; start += GROUP_BYTES) {
        size_t size = MIN(bytes.size - start, GROUP_BYTES);
        uint32_t group = 0;
        for (size_t i = 0; i < GROUP_BYTES; i++)
            group = group << 8 | (i < size ? bytes.data[start + i] : 0);

        char text[GROUP_DIGITS] = {'=', '=', '=', '='};
        for (size_t i = 0; i <= size; i++)
            text[i] = digits[(group >> (GROUP_DIGITS - 1 - i) * DIGIT_BITS) % (1U << DIGIT_BITS)];
        buffer_append(out, text, sizeof(text));
    }
}
