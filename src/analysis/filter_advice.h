/* Explains an empty result of a filter. */
#pragma once

#include "analysis/selection.h"

/*
 * For a selection whose filter left no sample: appends which terms match nothing, and which values
 * the profile does have.
 */
void filter_advice(const struct selection *selection, struct buffer *out);
