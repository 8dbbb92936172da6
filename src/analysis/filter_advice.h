#pragma once

#include "analysis/selection.h"

/* For a selection whose filter left no sample: which terms match nothing, and what there is
 * instead. */
void filter_advice(const struct selection *selection, struct buffer *out);
