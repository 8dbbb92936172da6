/* Loads a .hwk file (docs/reference/file-format.md). */
#pragma once

#include "base/warnings.h"
#include "profile/profile.h"

enum {
    PROFILE_MAX_SERIES = 256
};

/*
 * Fills a freshly initialised `profile` from `fd`, which may be a pipe; `name` is for messages.
 * A cut or damaged file gives its whole chunks up to the fault, and a warning. A foreign file, or
 * one with no whole chunk, is an error. Every id in the result is in range.
 */
MUST_USE struct error *profile_read(struct profile *profile, int fd, const char *name,
                                    struct warnings *warnings);
/* The same, when the caller has read the first bytes from `fd` already: those in `taken`. */
MUST_USE struct error *profile_read_rest(struct profile *profile, struct bytes taken, int fd,
                                         const char *name, struct warnings *warnings);
