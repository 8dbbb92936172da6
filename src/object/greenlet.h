/*
 * Python's greenlets take turns on their thread's own stack. What lies above a greenlet's first
 * frame is left over from others, though it may look like callers, so that frame is a root.
 */
#pragma once

#include "object/cfi.h"

/* NULL unless the file is greenlet's extension module. Both arguments must outlive the result. */
struct greenlet *greenlet_open(const struct object *object, struct cfi *cfi);
/* Takes NULL. */
void greenlet_close(struct greenlet *greenlet);

/* Whether `address` is in the function with which every greenlet starts. */
bool greenlet_is_root(const struct greenlet *greenlet, uint64_t address);
