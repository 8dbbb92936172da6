/* Text that must not be shown, and the means to take it out of other text. All zeros is empty. */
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
/* Puts stars over each secret and each longer piece of one, in any letter case. */
void secrets_mask(const struct secrets *secrets, char *text);
