/* Stores a name source's answers (see source.h) in the profile's frames. */
#pragma once

#include "profile/profile.h"
#include "symbol/source.h"

/* Replaces the frame's names, unless the answer is empty. */
void answer_store(struct profile *profile, const struct name_batch *batch,
                  const struct name_query *query);
/* Whether the answer improves the frame: a function name counts first, then inlines and lines. */
bool answer_is_richer(const struct profile *profile, const struct name_batch *batch,
                      const struct name_query *query);
