/* Paths that other users may have tampered with, to make root write where they cannot. */
#pragma once

#include "base/error.h"

/*
 * Gives an O_PATH descriptor for what `path` leads to. As root, a link that another user could have
 * planted is an error, wherever in the path it stands. Errors do not repeat `path`.
 */
MUST_USE struct error *trusted_path_open(const char *path, int *fd);

/*
 * For root, before a library uses `path` by name: checks that no other user can change what it
 * leads to. It need not exist, but is made a folder where another user could make it first.
 */
MUST_USE struct error *trusted_path_check(const char *path);
