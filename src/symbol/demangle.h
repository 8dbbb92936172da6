/*
 * C++ names as c++filt prints them, and Rust names in both manglings without their hashes.
 * C++ names that c++filt cannot read are spelled as LLVM does.
 * A name that would take too much time, stack or memory stays as it is.
 */
#pragma once

#include "base/buffer.h"

enum {
    DEMANGLE_MAX_OUTPUT_BYTES = 64 * 1024
};

/* A demangler holds a per-thread timer, so one thread must create, use and free it. */
struct demangler *demangler_new(void);
void demangler_free(struct demangler *demangler);

/* Appends the demangled form of `name` to `out`, or else `name` itself. */
void demangle(struct demangler *demangler, struct bytes name, struct buffer *out);
