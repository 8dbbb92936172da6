/* Turns recorded stacks, above all those of interpreted programs, into those that a report shows.
 */
#pragma once

#include "profile/profile.h"

#define LABEL_NO_PYTHON "[no Python frames]"

enum shown_frames {
    SHOW_WITHOUT_INTERNALS, /* a stack that has no runtime frame stays whole */
    SHOW_ALL_FRAMES,
    SHOW_RUNTIME_ONLY, /* a stack that has none becomes LABEL_NO_PYTHON */
};

bool runtime_stacks_exist(const struct profile *profile);
/* Gives each sample its stack as shown. Afterwards the profile is for reports, not for saving. */
void runtime_stacks_rewrite(struct profile *profile, enum shown_frames shown);
/*
 * Call it before that. Returns each sample's stack as SHOW_ALL_FRAMES has it, for the caller to
 * free, and leaves the samples as they are. NULL if there are no runtime frames.
 */
uint32_t *runtime_stacks_with_internals(struct profile *profile);
