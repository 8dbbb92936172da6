/* pprof's profile.proto, once it is unpacked. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* Whether a file that begins with `head` looks like a pprof message and not like text. */
bool pprof_is_likely(struct bytes head);
/* Fills a freshly initialised profile. Errors name no file. */
MUST_USE struct error *pprof_read(struct profile *profile, struct bytes message);
