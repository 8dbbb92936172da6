/* OpenTelemetry's id for an executable file: a hash of its head, its tail and its length. */
#pragma once

#include "base/sha256.h"

/* Reads 8 kB of the file at most. */
struct sha256_prefix htl_hash_of(struct bytes file);
