/* Who waited: a stack's waiting time belongs to the code that asked, not to the scheduler. */
#pragma once

#include "export/heap_owners.h"

/* Whether the view's event is one of waiting. */
bool waiters_apply(const struct view *view);
/* For each node, the innermost Python frame, or else frame outside the kernel and the C library. */
struct heap_owner *waiters_find(const struct call_tree *tree);
