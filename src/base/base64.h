#pragma once

#include "base/buffer.h"

/* Appends `bytes` in RFC 4648's base64, with padding and without line breaks. */
void base64_encode(struct buffer *out, struct bytes bytes);
