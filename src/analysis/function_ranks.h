/* The table of functions, with the self and total amount of each. */
#pragma once

#include "analysis/call_tree.h"

struct function_rank {
    const struct label *label;
    uint64_t self;
    uint64_t total;
    size_t counted_until; /* for recursion: `total` already covers the nodes before this one */
};

/*
 * Returns the functions by self, the largest first, for the caller to free. Sets `*count` to how
 * many were sampled. owners.h decides who gets the self amount of a stack.
 */
struct function_rank *function_ranks_of(struct call_tree *tree, const struct selection *selection,
                                        size_t *count);
