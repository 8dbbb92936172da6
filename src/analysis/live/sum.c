#include "analysis/live/sum.h"

#include "analysis/owners.h"

void live_sum_init(struct live_sum *sum)
{
    *sum = (struct live_sum){.labels = {.by_module = true}};
    vector_resize(&sum->nodes, 1);
}

void live_sum_deinit(struct live_sum *sum)
{
    labels_deinit(&sum->labels);
    vector_deinit(&sum->functions);
    vector_deinit(&sum->nodes);
    table_deinit(&sum->children);
}

static void add_share(struct live_share *share, struct live_share more)
{
    share->self += more.self;
    share->total += more.total;
}

static void add_counts(struct live_counts *counts, const struct live_counts *more)
{
    counts->weight += more->weight;
    counts->samples += more->samples;
    counts->truncated += more->truncated;
    counts->lost += more->lost;
    counts->cpu_ns += more->cpu_ns;
    counts->duration_ns += more->duration_ns;
}

static uint32_t add_function(struct live_sum *sum, const struct label *label,
                             struct live_share share)
{
    uint32_t id = labels_copy(&sum->labels, label);
    vector_resize(&sum->functions, sum->labels.list.count);
    add_share(&sum->functions.items[id], share);
    return id;
}

static uint32_t add_node(struct live_sum *sum, uint32_t parent, uint32_t label,
                         struct live_share share)
{
    uint32_t id = table_get(&sum->children, table_key(parent, label));
    if (!id) {
        id = sum->nodes.count;
        vector_push(&sum->nodes, (struct live_node){.label = label, .parent = parent});
        table_set(&sum->children, table_key(parent, label), id);
    }
    add_share(&sum->nodes.items[id].share, share);
    return id;
}

static void credit_owners(struct call_tree *tree, enum owner_rule rule)
{
    AUTO_FREE struct owner *owners = owners_of_tree(tree, rule);
    for (size_t i = 1; i < tree->nodes.count; i++) {
        uint64_t self = tree->nodes.items[i].self;
        tree->nodes.items[i].self = 0;
        tree->nodes.items[owners[i].node ?: i].self += self;
    }
}

static void add_tree(struct live_sum *sum, const struct call_tree *tree)
{
    static const struct label no_frames = {LABEL_UNKNOWN, LABEL_NO_FRAMES, "", LANGUAGE_NONE};
    size_t label_count = tree->labels.list.count;
    AUTO_FREE uint32_t *labels = xcalloc(label_count, sizeof(*labels));
    for (size_t i = 0; i < label_count; i++)
        labels[i] = add_function(sum, &tree->labels.list.items[i], (struct live_share){0});

    /* A recursive call lies inside a subtree that was counted already. */
    AUTO_FREE size_t *counted_until = xcalloc(label_count, sizeof(*counted_until));
    AUTO_FREE uint32_t *nodes = xcalloc(tree->nodes.count, sizeof(*nodes));
    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        bool is_thread = node->depth == 1;
        struct live_share share = {is_thread ? 0 : node->self, node->total};
        nodes[i] = add_node(sum, nodes[node->parent], labels[node->label], share);

        if (i < counted_until[node->label])
            share.total = 0;
        else
            counted_until[node->label] = i + node->size;
        add_share(&sum->functions.items[labels[node->label]], share);

        if (is_thread && node->self) {
            share = (struct live_share){node->self, node->self};
            add_node(sum, nodes[i], add_function(sum, &no_frames, share), share);
        }
    }
}

void live_sum_add_selection(struct live_sum *sum, const struct selection *selection)
{
    AUTO_CALL_TREE struct call_tree tree;
    call_tree_init(&tree, selection, &(struct call_tree_options){.by_module = true});
    credit_owners(&tree, owner_rule_of(selection));
    add_tree(sum, &tree);

    const struct profile_totals *totals = &selection->profile->totals;
    add_counts(&sum->counts, &(struct live_counts){.weight = selection->total,
                                                   .samples = selection->samples,
                                                   .truncated = selection->truncated,
                                                   .lost = totals->lost,
                                                   .duration_ns = totals->duration_ns});
}

/* `min_node` is at least `min_function`, and both at least 1. */
static void add_heavy(struct live_sum *sum, const struct live_sum *other, uint64_t min_node,
                      uint64_t min_function)
{
    AUTO_FREE uint32_t *labels = xcalloc(other->functions.count + 1, sizeof(*labels));
    for (size_t i = 0; i < other->functions.count; i++) {
        if (other->functions.items[i].total >= min_function)
            labels[i] = add_function(sum, &other->labels.list.items[i], other->functions.items[i]);
    }

    /* Neither its parent nor its function is lighter than a node, so both have been added. */
    AUTO_FREE uint32_t *nodes = xcalloc(other->nodes.count, sizeof(*nodes));
    for (size_t i = 1; i < other->nodes.count; i++) {
        const struct live_node *node = &other->nodes.items[i];
        if (node->share.total >= min_node)
            nodes[i] = add_node(sum, nodes[node->parent], labels[node->label], node->share);
    }
    add_counts(&sum->counts, &other->counts);
}

void live_sum_add(struct live_sum *sum, const struct live_sum *other)
{
    add_heavy(sum, other, 1, 1);
}

static int compare_weights(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)b, *(const uint64_t *)a);
}

/* The least weight that lets at most half of `limit` pass, if there are more than `limit`. */
static uint64_t cutoff(uint64_t *weights, size_t count, size_t limit)
{
    if (count <= limit)
        return 1;
    qsort(weights, count, sizeof(*weights), compare_weights);
    return weights[limit / 2] + 1;
}

void live_sum_trim(struct live_sum *sum, size_t max_nodes, size_t max_functions)
{
    if (sum->nodes.count <= max_nodes && sum->functions.count <= max_functions)
        return;

    AUTO_FREE uint64_t *weights =
        xcalloc(MAX(sum->nodes.count, sum->functions.count), sizeof(*weights));
    for (size_t i = 0; i < sum->functions.count; i++)
        weights[i] = sum->functions.items[i].total;
    uint64_t min_function = cutoff(weights, sum->functions.count, max_functions);
    for (size_t i = 0; i < sum->nodes.count; i++)
        weights[i] = sum->nodes.items[i].share.total;
    uint64_t min_node = cutoff(weights, sum->nodes.count, max_nodes);

    CLEANUP(live_sum_deinit) struct live_sum whole = *sum;
    live_sum_init(sum);
    add_heavy(sum, &whole, MAX(min_node, min_function), min_function);
}
