/* Loads a recording, folded text or pprof, told apart by content (docs/reference/report.md). */
#pragma once

#include "base/warnings.h"
#include "profile/profile.h"

/*
 * Like profile_read(), for any of the three. A damaged recording is read up to the damage; the
 * other two are refused.
 */
MUST_USE struct error *import_read(struct profile *profile, int fd, const char *name,
                                   struct warnings *warnings);
