/* Passwords and tokens, and their masking in text that is logged. All zeros is empty. */
#pragma once

#include "base/vector.h"

struct secrets {
    VECTOR(char *) texts;
};

void secrets_deinit(struct secrets *secrets);

/* Keeps a copy. */
void secrets_add(struct secrets *secrets, const char *text);
/* For the "USER:PASSWORD" of a URL: also as it is decoded, and as basic authentication sends it. */
void secrets_add_login(struct secrets *secrets, const char *login);
/* Overwrites with '*' each secret and each 6-byte piece of one, ignoring letter case. */
void secrets_mask(const struct secrets *secrets, char *text);
