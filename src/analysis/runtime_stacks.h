/*
 * Rewrites recorded stacks for a report: it hides interpreter internals, or all but one language.
 */
#pragma once

#include "profile/profile.h"

enum shown_frames {
    SHOW_WITHOUT_INTERNALS, /* a stack that has no runtime frame stays whole */
    SHOW_ALL_FRAMES,
};

bool runtime_stacks_exist(const struct profile *profile);
bool runtime_stacks_have_language(const struct profile *profile, enum language language);
/* Replaces each sample's stack with the one to show. Afterwards the profile must not be saved. */
void runtime_stacks_rewrite(struct profile *profile, enum shown_frames shown);
/* The same with that language's frames alone. A stack without any becomes "[no NAME frames]". */
void runtime_stacks_keep_language(struct profile *profile, enum language language);
/*
 * Returns each sample's stack as SHOW_ALL_FRAMES has it, for the caller to free, or NULL if there
 * are no runtime frames. It leaves the samples as they are, and must come before the two functions
 * above.
 */
uint32_t *runtime_stacks_with_internals(struct profile *profile);
