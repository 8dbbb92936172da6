/*
 * Limits on the size of a report. A small file can expand to a huge one, since threads share stacks
 * and frames share long names.
 */
#pragma once

#include "analysis/selection.h"

/* Refuses a selection whose call tree would be over the limit, before the tree is built. */
MUST_USE struct error *extent_check(const struct selection *selection);
/*
 * Refuses a profile whose frames and threads repeat long names too often. Call it before filtering,
 * which spells those names too.
 */
MUST_USE struct error *extent_check_text(const struct profile *profile);
