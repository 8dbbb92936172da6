/* How well each file of a recording could be named. */
#pragma once

#include "profile/profile.h"

/*
 * For each object, "yes", "no", or "exports" if it is stripped but names some functions for the
 * dynamic linker. The caller frees the array.
 */
const char **facts_symbols(const struct profile *profile);
