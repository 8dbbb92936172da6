/* Keeps passwords, tokens and keys out of a profile's command line (docs/reference/record.md). */
#pragma once

#include "profile/profile.h"

/* `command` is words as a shell would read them. Those without a secret stay as they are. */
char *redact_command(const char *command);
/* For a profile from a file, which may hold secrets. They also leave its table of strings. */
void redact_profile(struct profile *profile);
