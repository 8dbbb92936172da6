/* Turns recorded stacks, above all those of interpreted programs, into those that a report shows.
 */
#pragma once

#include "profile/profile.h"

enum shown_frames {
    SHOW_WITHOUT_INTERNALS, /* a stack that has no runtime frame stays whole */
    SHOW_ALL_FRAMES,
};

bool runtime_stacks_exist(const struct profile *profile);
bool runtime_stacks_have_language(const struct profile *profile, enum language language);
/* Gives each sample its stack as shown. Afterwards the profile is for reports, not for saving. */
void runtime_stacks_rewrite(struct profile *profile, enum shown_frames shown);
/* The same with that language's frames alone. A stack without any becomes "[no NAME frames]". */
void runtime_stacks_keep_language(struct profile *profile, enum language language);
/*
 * Call it before either. Returns each sample's stack as SHOW_ALL_FRAMES has it, for the caller to
 * free, and leaves the samples as they are. NULL if there are no runtime frames.
 */
uint32_t *runtime_stacks_with_internals(struct profile *profile);
