/* Which names of options, variables and headers stand for a secret. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Yes for "--db-password" and "apiKey"; no for "--password-file", "--max-tokens" and "monkey". */
bool redact_name_is_secret(const char *name, size_t length);
