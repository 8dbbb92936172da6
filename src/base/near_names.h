/* Finds what a misspelled name may have meant. */
#pragma once

#include "base/error.h"

enum {
    MAX_NEAR_NAMES = 3
};

/* Set `wanted` and leave the rest zero. It borrows every string. */
struct near_names {
    const char *wanted;
    size_t count;
    const char *names[MAX_NEAR_NAMES]; /* the nearest first */
    size_t distances[MAX_NEAR_NAMES];
};

/* Keeps `name` as a suggestion if it is a few typing errors from `wanted`, or contains it. */
void near_names_offer(struct near_names *near, const char *name);
/* Adds "did you mean A, B or C?" to the error; without a near name, `otherwise`. */
MUST_USE struct error *near_names_advise(const struct near_names *near, struct error *error,
                                         const char *otherwise);
