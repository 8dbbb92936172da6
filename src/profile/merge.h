/* Joins the profiles of separate runs. */
#pragma once

#include "profile/profile.h"

/*
 * Adds all of `other` to `profile`, as if it had been recorded straight after it. Properties that
 * differ are joined with commas, and processes are kept apart.
 */
void profile_merge(struct profile *profile, const struct profile *other);
