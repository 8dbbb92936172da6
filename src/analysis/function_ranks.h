/* Functions by their own share, with the share of everything that they call. */
#pragma once

#include "analysis/call_tree.h"

struct function_rank {
    const struct label *label;
    uint64_t self;
    uint64_t total;
    size_t counted_until; /* the node that ends the subtree which `total` took in last */
};

/*
 * Returns the functions in order, for the caller to free, and sets `*count` to how many of them
 * were sampled. Memory and waits count as their owner's own, and not as the innermost function's.
 */
struct function_rank *function_ranks_of(struct call_tree *tree, const struct selection *selection,
                                        size_t *count);
