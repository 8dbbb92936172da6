/*
 * elfutils' client follows any link in its cache, and writes and removes files there. So root uses
 * only a cache that no other user can change. After `sudo -E`, the default cache is the invoking
 * user's, and so is not safe.
 */
#pragma once

#include "object/debug/debuginfod.h"

/*
 * Call this before any thread starts. If the cache is not safe, it sets DEBUGINFOD_CACHE_PATH to
 * the one in root's home, and returns an error that the caller should only print.
 */
MUST_USE struct error *debuginfod_cache_secure(void);

/* Checks that no other user can change the cache paths that this build id's request would use. */
MUST_USE struct error *debuginfod_cache_check(const char *build_id);

/* Removes a cached "not found", which some clients also write for a cancelled download. */
void debuginfod_cache_forget_miss(const char *build_id, enum debuginfod_kind kind);
