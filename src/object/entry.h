#pragma once

#include <elf.h>

#include "object/object.h"

enum {
    ENTRY_MAX_BYTES = 128
};

/* Whether `address` could lie in the hand-written code with which a program begins. */
static inline bool entry_is_near(const struct object *object, uint64_t address)
{
    /* A library's entry point, if it has one, is just the start of its text. */
    uint64_t unused;
    bool is_program =
        object_segment(object, PT_INTERP) || !object_dynamic_value(object, DT_NEEDED, &unused);
    return is_program && object->entry && address - object->entry < ENTRY_MAX_BYTES;
}
