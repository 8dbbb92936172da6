/*
 * elfutils' client follows any link in its cache, and writes and removes files there. So root uses
 * only a cache that no other user can change, which the caller's, after `sudo -E`, is not.
 */
#pragma once

#include "object/debug/debuginfod.h"

/*
 * Call this before any thread starts. If the cache is not safe, it sets DEBUGINFOD_CACHE_PATH to
 * the one in root's home, and says so in an error that is no failure.
 */
MUST_USE struct error *debuginfod_cache_secure(void);

/* Checks all that a request for this build id would touch. */
MUST_USE struct error *debuginfod_cache_check(const char *build_id);

/* Some clients note a cancelled download as "no server has it", and would not ask again. */
void debuginfod_cache_forget_miss(const char *build_id, enum debuginfod_kind kind);
