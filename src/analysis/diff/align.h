/*
 * Renames functions and threads in two profiles, so that the same one has the same name in both.
 * docs/guide/compare-profiles.md has the rules.
 */
#pragma once

#include "analysis/diff/matcher.h"
#include "base/warnings.h"
#include "profile/profile.h"

/* Afterwards the profiles are for reports, not for saving. Warns of detail that was given up. */
void diff_align(struct profile profiles[DIFF_SIDES], struct warnings *warnings);

/* Two steps of diff_align(): for frames that have a name, and for those that have none. */
void align_functions(struct profile profiles[DIFF_SIDES]);
void align_unnamed(struct profile profiles[DIFF_SIDES], struct warnings *warnings);
