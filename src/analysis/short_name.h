/* Short forms of demangled C++ names. */
#pragma once

#include "base/buffer.h"

/*
 * Appends a demangled name without its return type, template arguments and parameters:
 * "void a::B<int>::f<long>(long) const" becomes "a::B::f". Any other name is appended as it is.
 */
void short_name(struct buffer *out, const char *name);
