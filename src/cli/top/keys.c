#include "cli/top/keys.h"

#include <string.h>

enum {
    MAX_SEQUENCE_BYTES = 32
};

/* What follows "ESC [" or "ESC O". */
static const struct {
    const char *tail;
    enum key key;
} sequences[] = {
    {"A", KEY_UP},   {"B", KEY_DOWN},  {"C", KEY_RIGHT},    {"D", KEY_LEFT},
    {"H", KEY_HOME}, {"1~", KEY_HOME}, {"7~", KEY_HOME},    {"F", KEY_END},
    {"4~", KEY_END}, {"8~", KEY_END},  {"5~", KEY_PAGE_UP}, {"6~", KEY_PAGE_DOWN},
};

static int find_sequence(const uint8_t *tail, size_t size)
{
    for (size_t i = 0; i < ARRAY_SIZE(sequences); i++) {
        if (strlen(sequences[i].tail) == size && !memcmp(sequences[i].tail, tail, size))
            return sequences[i].key;
    }
    return KEY_NONE;
}

/* Returns how many bytes the first key takes, or 0 if more must come. */
static size_t decode(const uint8_t *bytes, size_t size, int *key)
{
    if (bytes[0] != KEY_ESCAPE || size == 1 || (bytes[1] != '[' && bytes[1] != 'O')) {
        *key = bytes[0] == '\r' ? KEY_ENTER : bytes[0] == '\b' ? KEY_BACKSPACE : bytes[0];
        return 1;
    }

    for (size_t i = 2; i < size; i++) {
        bool is_parameter = bytes[i] >= ' ' && bytes[i] < '@';
        if (!is_parameter || i == MAX_SEQUENCE_BYTES) {
            *key = find_sequence(bytes + 2, i - 1);
            return i + 1;
        }
    }
    return 0;
}

int keys_take(struct buffer *input)
{
    int key = KEY_NONE;
    for (size_t used; !key && input->size && (used = decode(input->data, input->size, &key));) {
        input->size -= used;
        memmove(input->data, input->data + used, input->size);
    }
    return key;
}
