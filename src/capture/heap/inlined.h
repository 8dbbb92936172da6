/*
 * Detects an allocator whose fast path link-time optimisation has inlined into callers, where no
 * probe sees it. Each copy still calls the slow path, and is found by that call.
 */
#pragma once

#include "object/object.h"

/* The name of one function with such a copy, in the object's memory; empty if there is none. */
struct bytes inlined_allocator_find(const struct object *object);
