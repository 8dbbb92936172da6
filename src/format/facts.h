/* What a recording holds and what it missed: the contents of `hotwick info`. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

void facts_as_text(const struct profile *profile, struct buffer *out);
void facts_as_json(const struct profile *profile, struct buffer *out);
