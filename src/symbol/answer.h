/* Carries what a source answered into the profile. */
#pragma once

#include "profile/profile.h"
#include "symbol/source.h"

/* Replaces the frame's names, unless the answer is empty. */
void answer_store(struct profile *profile, const struct name_batch *batch,
                  const struct name_query *query);
/* Whether the answer says more than the frame has: first a function, then inlines and lines. */
bool answer_is_richer(const struct profile *profile, const struct name_batch *batch,
                      const struct name_query *query);
