/* The call tree of a selection: its samples added up by thread name and by stack of labels. */
#pragma once

#include "analysis/labels.h"
#include "analysis/selection.h"

struct call_node {
    uint64_t self;
    uint64_t total;
    uint32_t label;
    uint32_t depth; /* 0 for the root, "all"; 1 for a thread */
    uint32_t parent;
    uint32_t size; /* nodes in its subtree, itself included: the step to its next sibling */
};

struct call_tree_options {
    bool by_module;      /* see struct labels */
    bool is_brief;       /* likewise */
    bool heaviest_first; /* among siblings; otherwise they go by name */
};

struct call_tree {
    struct labels labels;
    VECTOR(struct call_node) nodes; /* in pre-order, from the root */
};

void call_tree_init(struct call_tree *tree, const struct selection *selection,
                    const struct call_tree_options *options);
void call_tree_deinit(struct call_tree *tree);
#define AUTO_CALL_TREE CLEANUP(call_tree_deinit)

static inline const struct label *call_tree_label(const struct call_tree *tree,
                                                  const struct call_node *node)
{
    return &tree->labels.list.items[node->label];
}
