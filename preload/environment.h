/* The library's entries in an environment, which last from an exec to the next start-up. */
#pragma once

#include <stddef.h>

/* The value of LD_PRELOAD, or NULL. */
const char *environment_preloaded(char *const *entries);

/* The words that environment_extend needs; 0 if that is too much for a stack, or it cannot work. */
size_t environment_room(char *const *entries);
/* Builds in `room` a copy of `entries` that loads `library` first. */
void environment_extend(char *const *entries, const char *library, char **room);

/* Undoes that in place, in the array that the kernel put on the stack. */
void environment_restore(char **entries, const char *library);
