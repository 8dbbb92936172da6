/*
 * The first frames of folded text. Some tools put the thread's name there and others a function,
 * and the text does not say which.
 */
#pragma once

#include "profile/profile.h"

/* Takes them for threads if a stack's true root follows one; finds the marks of truncation. */
void folded_roots_interpret(struct profile *profile);
/* Takes them for threads if `model` has a thread with such a name. */
void folded_roots_follow(struct profile *profile, const struct profile *model);
