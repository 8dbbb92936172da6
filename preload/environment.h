/* Adds the library to LD_PRELOAD for an exec, and removes it again when the new program starts. */
#pragma once

#include <stddef.h>

enum {
    ENVIRONMENT_PATH_SIZE = 48 /* of a library's name */
};

/* The value of LD_PRELOAD, or NULL. */
const char *environment_preloaded(char *const *entries);

/*
 * The size of `room` for environment_extend(). 0 if the library must stay out: LD_PRELOAD is set
 * twice, or the loader has been told to print what it loads.
 */
size_t environment_room(char *const *entries);
/* Builds in `room` a copy of `entries` that loads `library` first. */
void environment_extend(char *const *entries, const char *library, char **room);
/* Builds in `room` a copy of `entries` with `entry` at its end. */
void environment_append(char *const *entries, char *entry, char **room);

/* Undoes environment_extend in place, in the array that the kernel put on the stack. */
void environment_restore(char **entries, const char *library);
