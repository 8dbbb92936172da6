/* A small file can stand for a huge report: threads share stacks, and frames share long names. */
#pragma once

#include "analysis/selection.h"

/* Refuses a selection whose tree is out of all proportion, before any memory goes into it. */
MUST_USE struct error *extent_check(const struct selection *selection);
/* Likewise a profile whose frames and threads repeat long texts. Filters spell those too. */
MUST_USE struct error *extent_check_text(const struct profile *profile);
