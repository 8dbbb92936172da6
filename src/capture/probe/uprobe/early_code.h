/* Finds probes in code that runs before the preloaded library can make a new process wait. */
#pragma once

#include "capture/probe/plan.h"

/*
 * Whether a child of posix_spawn may hit one of the plan's probes before the preloaded library has
 * started in it: in the C library on the way to its exec, or in the dynamic linker.
 */
bool early_code_is_probed(const struct object *object, const struct probe_plan *plan);
