/* Wraps fork() and vfork(), so that a child has its uprobes before it runs. */
#pragma once

#include "preload/scratch.h"

/* Makes each child of fork wait for its probes, before the program's own handlers run. */
void fork_start(void);
/* In a child of vfork: has the parent unmap `scratch` after the child's exec or exit. */
void fork_bequeath(struct scratch scratch);
