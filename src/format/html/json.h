/* Shorthands for the page's description. Each takes over the value that it is given. */
#pragma once

#include <jansson.h>

#include "base/text.h"

static inline json_t *html_string(const char *untrusted)
{
    AUTO_BUFFER struct buffer text = {0};
    text_printable(&text, untrusted);
    return json_string(buffer_string(&text));
}

/* The page's numbers are doubles, and so have no trouble with the top bit. */
static inline json_t *html_number(uint64_t number)
{
    return number > INT64_MAX ? json_real((double)number) : json_integer((json_int_t)number);
}

static inline void html_set(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value))
        memory_exhausted();
}

static inline void html_append(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value))
        memory_exhausted();
}

/* Appends to the array that is `object`'s member `key`. */
static inline void html_add(json_t *object, const char *key, json_t *value)
{
    html_append(json_object_get(object, key), value);
}
