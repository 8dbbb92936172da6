/* Corrections to CFI that is known to be wrong in widespread files. */
#pragma once

#include "object/object.h"
#include "unwind/row.h"

/*
 * Returns `row`, the row at `address`; if that is known to be wrong, a corrected copy in `storage`.
 */
const struct unwind_row *cfi_errata_correct(const struct object *object, uint64_t address,
                                            const struct unwind_row *row,
                                            struct unwind_row *storage);
