/* Libraries by the short names that people give them. */
#pragma once

#include "base/intern.h"

/* Whether `name`, such as "c", "libc" or "libc.so.6", stands for a file with this base name. */
bool library_is_named(const char *base_name, const char *name);

/* Adds the paths of such files in LD_LIBRARY_PATH, the loader's cache and the standard folders. */
void libraries_find(const char *name, struct intern *paths);
/* The same in a colon-separated list of folders. Returns whether it found any. */
bool libraries_find_in(const char *folders, const char *name, struct intern *paths);
