/* Helpers that build the page's JSON description. Each takes ownership of `value`. */
#pragma once

#include "format/json_value.h"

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
