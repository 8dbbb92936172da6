/* SHA-256, for identifiers that other tools define with it. */
#pragma once

#include "base/cursor.h"

struct sha256_prefix {
    char text[33];
};

/* The first 128 bits of the digest, in lower-case hex; "" if liblzma was built without SHA-256. */
struct sha256_prefix sha256_prefix(struct bytes data);
