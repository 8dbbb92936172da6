/* How many more files this process may open. */
#pragma once

#include "base/error.h"

/* Fails with EMFILE, and names the limit, unless `count` more descriptors can be open at once. */
MUST_USE struct error *descriptors_require(size_t count);
/* Whether fewer than `count` numbers lie between `fd` and the limit. Numbers are given from 0 up.
 */
bool descriptors_near_limit(int fd, size_t count);
