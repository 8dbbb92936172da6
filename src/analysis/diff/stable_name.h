/* Function names that stay the same from one build to the next. */
#pragma once

#include "base/buffer.h"

/* Appends a function's name without what a rebuild may change: clone tags, hashes, serials. */
void stable_name(struct buffer *out, const char *name);
