/* What is special about the vDSO's symbols. */
#pragma once

#include "object/object.h"

/* Whether the object is a vDSO. It goes by the soname, so a saved copy counts too. */
bool vdso_is(const struct object *object);
/* Where the function at `address` goes, if it does nothing but jump. */
bool vdso_jump_target(const struct object *object, uint64_t address, uint64_t *target);
