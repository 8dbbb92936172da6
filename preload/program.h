/*
 * Tells whether a program would load the library, and so take it out of its environment again. Both
 * hotwick and the library use this. It is safe between vfork and exec.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Copies to `path` the file that execvp would run. */
bool program_find(const char *command, char path[PATH_MAX]);

/* Whether another working folder could make `command` mean another file. */
bool program_is_relative(const char *command, bool searches);

/*
 * NULL if the program would load the library, or else why not, as the end of a sentence.
 * `preloaded` is the LD_PRELOAD that it has anyway, or NULL. A script's `path` is replaced by its
 * interpreter's.
 */
const char *program_obstacle(char path[PATH_MAX], const char *preloaded);
/* Whether an exec of it would succeed, also from another program of this process. */
bool program_surely_starts(const char *path);
