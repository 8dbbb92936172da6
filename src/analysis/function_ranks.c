#include "analysis/function_ranks.h"

#include "analysis/owners.h"

static int compare_functions(const void *a, const void *b)
{
    const struct function_rank *left = a;
    const struct function_rank *right = b;
    if (left->self != right->self)
        return COMPARE(right->self, left->self);
    if (left->total != right->total)
        return COMPARE(right->total, left->total);
    int order = strcmp(left->label->text, right->label->text);
    return order ? order : strcmp(left->label->module, right->label->module);
}

struct function_rank *function_ranks_of(struct call_tree *tree, const struct selection *selection,
                                        size_t *count)
{
    AUTO_FREE struct owner *owners = owners_of_tree(tree, owner_rule_of(selection));
    uint32_t no_frames = labels_add(&tree->labels, LABEL_UNKNOWN, LABEL_NO_FRAMES, "");
    *count = tree->labels.list.count;
    struct function_rank *functions = xcalloc(*count, sizeof(*functions));
    for (size_t i = 0; i < *count; i++)
        functions[i].label = &tree->labels.list.items[i];

    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        bool is_thread = node->depth == 1;
        struct function_rank *function = &functions[is_thread ? no_frames : node->label];
        functions[is_thread ? no_frames : owners[i].label].self += node->self;
        if (is_thread) {
            function->total += node->self;
        } else if (i >= function->counted_until) {
            /* A recursive call lies inside a subtree that was counted already. */
            function->total += node->total;
            function->counted_until = i + node->size;
        }
    }

    qsort(functions, *count, sizeof(*functions), compare_functions);
    while (*count && !functions[*count - 1].total)
        --*count;
    return functions;
}
