/* Corrections to CFI that is known to be wrong in widespread files. */
#pragma once

#include "object/object.h"
#include "unwind/row.h"

/* Takes the row at `address`, and returns it, or else `storage` with a corrected copy. */
const struct unwind_row *cfi_errata_correct(const struct object *object, uint64_t address,
                                            const struct unwind_row *row,
                                            struct unwind_row *storage);
