/*
 * Decides what the first name of each folded line means. Some tools put the thread's name there and
 * others a function, and the text does not say which.
 */
#pragma once

#include "profile/profile.h"

/*
 * Turns the first names into threads if an entry point such as _start follows one, or one is
 * spelled like a thread. Turns a leading PROFILE_TRUNCATED into the sample's stop reason.
 */
void folded_roots_interpret(struct profile *profile);
/* Turns the first names into threads if one of them is the name of a thread in `model`. */
void folded_roots_follow(struct profile *profile, const struct profile *model);
