/* Closing a probe blocks for about a tenth of a second. This closes many at once, on threads. */
#pragma once

#include "capture/kernel/perf_event.h"

struct uprobe_closer *uprobe_closer_new(void);
/* Takes the descriptors, empties the vector, and returns at once. Only one thread may call it. */
void uprobe_closer_add(struct uprobe_closer *closer, int_vector *fds);
/* Waits until all are closed. Takes NULL. */
void uprobe_closer_free(struct uprobe_closer *closer);
