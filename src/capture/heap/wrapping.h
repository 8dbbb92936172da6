/* Finds out whether the preloaded library can count a file's allocations in place of uprobes. */
#pragma once

#include "capture/probe/plan.h"

/* Notes in the plan whether the preloaded library's wrappers see the file's allocations. */
void wrapping_describe(const struct object *object, struct probe_plan *plan);
