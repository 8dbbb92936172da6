/* Who waited: a stack's waiting time belongs to the code that asked, not to the scheduler. */
#pragma once

#include "analysis/heap_owners.h"

/* Whether the selection's event is one of waiting. */
bool waiters_apply(const struct selection *selection);
/* Divides the waits that cross the filter's times. Selections of the profile must be made
 * afterwards. */
void waiters_split(struct profile *profile, const struct filter *filter);
/* For each node, the innermost runtime frame, or else frame outside the kernel and the C library.
 */
struct heap_owner *waiters_find(const struct call_tree *tree);
