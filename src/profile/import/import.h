/* Loads a recording, folded text or pprof, told apart by content (docs/reference/report.md). */
#pragma once

#include "base/warnings.h"
#include "profile/profile.h"

/* Like profile_read(), but for all three. Only a recording is read in part if it is damaged. */
MUST_USE struct error *import_read(struct profile *profile, int fd, const char *name,
                                   struct warnings *warnings);
