/* Reads an ELF file's headers and its identity. Private to src/object. */
#pragma once

#include "object/object.h"

/* Fills in all that follows from `object->image`. */
MUST_USE struct error *object_parse(struct object *object);

/* An address, offset or size, as wide as the file's class has them. */
static inline uint64_t object_read_word(const struct object *object, struct cursor *cursor)
{
    return object->is_64_bit ? cursor_u64(cursor) : cursor_u32(cursor);
}
