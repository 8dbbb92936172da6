/* Which function on a stack answers for an allocation, and which only passed the request on. */
#pragma once

#include "analysis/call_tree.h"

/* Both are nodes of the tree, or 0. */
struct heap_owner {
    /* The innermost runtime frame, or else the innermost function that is no wrapper. */
    uint32_t node;
    /* Under a runtime frame, the native function that asked; otherwise the wrapper that the owner
     * called. */
    uint32_t through;
};

/* An entry for each node, about the stack that ends there. The caller frees the array. */
struct heap_owner *heap_owners_find(const struct call_tree *tree);
