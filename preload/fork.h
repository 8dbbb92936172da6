#pragma once

#include "preload/scratch.h"

/* Makes each child of fork wait for its probes, before the program's own handlers run. */
void fork_start(void);
/* In a child of vfork, has the parent free this once the child has left its memory. */
void fork_bequeath(struct scratch scratch);
