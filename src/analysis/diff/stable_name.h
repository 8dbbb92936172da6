#pragma once

#include "base/buffer.h"

/* Appends a function's name without what a rebuild may change: clone tags, hashes, serials. */
void stable_name(struct buffer *out, const char *name);
