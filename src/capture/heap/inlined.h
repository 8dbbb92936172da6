/*
 * Link-time optimisation copies an allocator's fast path into its callers, where no probe sees it.
 * Each copy still calls the slow path, which gives it away.
 */
#pragma once

#include "object/object.h"

/* The name of one function with such a copy, in the object's memory; empty if there is none. */
struct bytes inlined_allocator_find(const struct object *object);
