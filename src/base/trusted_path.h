/* Protects root from symbolic links that another user planted to redirect its writes. */
#pragma once

#include "base/error.h"

/*
 * Gives an O_PATH descriptor for what `path` leads to. As root, a link that another user could have
 * planted is an error, wherever in the path it stands. Errors do not repeat `path`.
 */
MUST_USE struct error *trusted_path_open(const char *path, int *fd);

/*
 * Checks that no other user can change what `path` leads to. Root calls it before giving the path
 * to a library. A missing path is fine, but where another user could create it first, it is created
 * here as a folder.
 */
MUST_USE struct error *trusted_path_check(const char *path);
