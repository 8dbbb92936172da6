/* Respells two profiles so that what is the same in both reads the same.
 * docs/guide/compare-profiles.md has the rules. */
#pragma once

#include "analysis/diff/matcher.h"
#include "base/warnings.h"
#include "profile/profile.h"

/* Afterwards the profiles are for reports, not for saving. Warns of detail that was given up. */
void diff_align(struct profile profiles[DIFF_SIDES], struct warnings *warnings);

/* Its parts. */
void align_functions(struct profile profiles[DIFF_SIDES]);
void align_unnamed(struct profile profiles[DIFF_SIDES], struct warnings *warnings);
