#include "analysis/diff/functions.h"

#include <math.h>

#include "analysis/owners.h"

#define INLINED_MARK "_[i]"

static uint32_t function_of(struct diff_functions *functions, const struct label *label)
{
    bool is_inlined = label->kind == LABEL_INLINED;
    size_t length = strlen(label->text) - (is_inlined ? strlen(INLINED_MARK) : 0);
    uint32_t id = intern_add(&functions->names, label->text, length);
    if (id == functions->list.count) {
        struct label plain = {is_inlined ? LABEL_NATIVE : label->kind,
                              intern_string(&functions->names, id), label->module, label->language};
        vector_push(&functions->list, (struct diff_function){.label = plain});
    }
    return id;
}

uint32_t *diff_functions_of_labels(struct diff_functions *functions, const struct labels *labels)
{
    uint32_t *ids = xcalloc(labels->list.count, sizeof(*ids));
    function_of(functions, &(struct label){LABEL_UNKNOWN, LABEL_NO_FRAMES, "", LANGUAGE_NONE});
    for (size_t i = 0; i < labels->list.count; i++) {
        if (labels->list.items[i].kind != LABEL_THREAD)
            ids[i] = function_of(functions, &labels->list.items[i]);
    }
    return ids;
}

static void add(uint64_t sums[DIFF_SIDES], const uint64_t amounts[DIFF_SIDES])
{
    sums[DIFF_BEFORE] += amounts[DIFF_BEFORE];
    sums[DIFF_AFTER] += amounts[DIFF_AFTER];
}

static void add_up(struct diff_functions *functions, const struct diff *diff)
{
    const struct call_tree *tree = &diff->tree;
    AUTO_FREE uint32_t *ids = diff_functions_of_labels(functions, &tree->labels);
    AUTO_FREE struct owner *owners =
        owners_of_tree(tree, owner_rule_of(diff->selections[DIFF_AFTER]));
    AUTO_FREE size_t *counted_until = xcalloc(functions->list.count, sizeof(*counted_until));
    struct diff_function *list = functions->list.items;
    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        const struct diff_amounts *amounts = &diff->amounts.items[i];
        if (node->depth == 1) {
            add(list[ids[node->label]].amounts.self, amounts->self);
            add(list[ids[node->label]].amounts.total, amounts->self);
            continue;
        }

        add(list[ids[owners[i].label]].amounts.self, amounts->self);
        /* A recursive call lies inside a subtree that was counted already. */
        uint32_t id = ids[node->label];
        if (i >= counted_until[id]) {
            add(list[id].amounts.total, amounts->total);
            counted_until[id] = i + node->size;
        }
    }
}

static int compare_changes(struct diff_change left, struct diff_change right)
{
    return COMPARE(fabs(right.amount), fabs(left.amount));
}

static int compare_functions(const void *a, const void *b)
{
    const struct diff_function *left = a;
    const struct diff_function *right = b;
    if (left->self.is_noise != right->self.is_noise)
        return COMPARE(left->self.is_noise, right->self.is_noise);
    if (left->self.is_noise && left->total.is_noise != right->total.is_noise)
        return COMPARE(left->total.is_noise, right->total.is_noise);

    int by_self = compare_changes(left->self, right->self);
    int by_total = compare_changes(left->total, right->total);
    bool is_total_alone = left->self.is_noise && !left->total.is_noise;
    if (by_total && (is_total_alone || !by_self))
        return by_total;
    return by_self ? by_self : strcmp(left->label.text, right->label.text);
}

void diff_functions_init(struct diff_functions *functions, const struct diff *diff)
{
    *functions = (struct diff_functions){0};
    add_up(functions, diff);

    size_t kept = 0;
    vector_for_each (function, &functions->list) {
        const struct diff_amounts *amounts = &function->amounts;
        function->self = diff_change_of(diff, amounts->self);
        function->total = diff_change_of(diff, amounts->total);
        if (amounts->total[DIFF_BEFORE] || amounts->total[DIFF_AFTER])
            functions->list.items[kept++] = *function;
    }
    functions->list.count = kept;
    vector_sort(&functions->list, compare_functions);
}

void diff_functions_deinit(struct diff_functions *functions)
{
    vector_deinit(&functions->list);
    intern_deinit(&functions->names);
}

const char *diff_presence(const struct diff_amounts *amounts)
{
    if (!amounts->total[DIFF_BEFORE])
        return "new";
    return amounts->total[DIFF_AFTER] ? "" : "gone";
}
