/*
 * What the counts of folded text mean. It names no unit, so they are samples until something says
 * otherwise. Fractions become whole thousandths, millionths or billionths.
 */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

#define FOLDED_EVENT "folded"
#define FOLDED_METRIC "samples"

/* Adds the series, and gives each sample its entry of `counts`. */
MUST_USE struct error *folded_units_choose(struct profile *profile, const long double *counts);
/* Renames the series; NULL keeps a name. `metric` is ignored if the counts have fractions. */
void folded_units_name(struct profile *profile, const char *event, const char *metric);
/* Rescales the counts to `decimals` decimal places, if they have fewer and do not overflow. */
void folded_units_refine(struct profile *profile, unsigned decimals);
