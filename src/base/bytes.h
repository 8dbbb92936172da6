/* Comparisons of bytes with C strings. */
#pragma once

#include "base/cursor.h"

static inline bool bytes_start_with(struct bytes bytes, const char *prefix)
{
    size_t size = strlen(prefix);
    return bytes.data && bytes.size >= size && !memcmp(bytes.data, prefix, size);
}

static inline bool bytes_end_with(struct bytes bytes, const char *suffix)
{
    size_t size = strlen(suffix);
    return bytes_start_with(bytes_slice(bytes, bytes.size - size, size), suffix);
}

static inline bool bytes_are(struct bytes bytes, const char *text)
{
    return bytes.size == strlen(text) && bytes_start_with(bytes, text);
}

/* Steps over `text` if it comes next. */
static inline bool cursor_accept(struct cursor *cursor, const char *text)
{
    struct bytes whole = {cursor->data, cursor->size};
    if (!bytes_start_with(bytes_slice(whole, cursor->position, cursor_left(cursor)), text))
        return false;
    cursor_skip(cursor, strlen(text));
    return true;
}
