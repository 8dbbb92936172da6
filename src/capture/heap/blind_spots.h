/* Allocators, and functions of allocators, whose blocks no probe can count. */
#pragma once

#include "base/warnings.h"
#include "object/object.h"

/* Warns of each one that the file has or imports. Any thread may call it. */
void blind_spots_warn(const struct object *object, struct warnings *warnings);
/* For a file in which no allocator was found: warns if it may hold one that has lost its names. */
void blind_spots_warn_if_stripped(const struct object *object, struct warnings *warnings);
