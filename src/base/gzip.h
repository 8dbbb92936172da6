#pragma once

#include "base/buffer.h"

/* Appends `bytes` as one gzip member. */
void gzip_compress(struct buffer *out, struct bytes bytes);
