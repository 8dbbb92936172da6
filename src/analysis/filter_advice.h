#pragma once

#include "analysis/selection.h"

/* For a view whose filter left no sample: which terms match nothing, and what there is instead. */
void filter_advice(const struct view *view, struct buffer *out);
