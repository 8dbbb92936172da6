/* Folded text: "outermost;…;innermost COUNT" on each line. */
#pragma once

#include "profile/import/input.h"
#include "profile/profile.h"

#define FOLDED_PERF_ADVICE "fold it with 'perf script | stackcollapse-perf.pl'"

/* Fills a freshly initialised profile. Warnings go into the profile, and errors name no file. */
MUST_USE struct error *folded_read(struct profile *profile, struct input *input);
