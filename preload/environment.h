/* The library's entries in an environment, which last from an exec to the next start-up. */
#pragma once

#include <stddef.h>

enum {
    ENVIRONMENT_PATH_SIZE = 48 /* of a library's name */
};

/* The value of LD_PRELOAD, or NULL. */
const char *environment_preloaded(char *const *entries);

/* The bytes that environment_extend needs; 0 if it cannot work, or the library would show. */
size_t environment_room(char *const *entries);
/* Builds in `room` a copy of `entries` that loads `library` first. */
void environment_extend(char *const *entries, const char *library, char **room);
/* The same with one more entry at its end. */
void environment_append(char *const *entries, char *entry, char **room);

/* Undoes environment_extend in place, in the array that the kernel put on the stack. */
void environment_restore(char **entries, const char *library);
