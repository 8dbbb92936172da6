/* For the outputs that jansson writes. */
#pragma once

#include <jansson.h>

#include "base/text.h"

/* jansson refuses text that is no UTF-8, so such bytes become \xNN. */
static inline json_t *json_utf8(const char *text)
{
    AUTO_BUFFER struct buffer valid = {0};
    text_utf8(&valid, text);
    return json_string(buffer_string(&valid));
}
