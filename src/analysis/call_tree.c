#include "analysis/call_tree.h"

/* A base is the node that a stack hangs from: a thread's, or the "[truncated]" below it. */
struct weighted_stack {
    uint32_t base;
    uint32_t stack;
    uint64_t weight;
};

struct placed_stack {
    uint32_t base; /* under which `node` holds; 0 if it has not been placed */
    uint32_t node;
};

struct span {
    uint32_t first;
    uint32_t count;
};

struct builder {
    struct call_tree *tree;
    const struct profile *profile;
    VECTOR(uint32_t) first_children; /* for each node */
    struct table other_children;     /* (parent, label) → node */
    VECTOR(struct weighted_stack) weighted;
    struct placed_stack *placed; /* for each stack */
    struct span *frames;         /* for each frame, its part of `frame_labels` */
    VECTOR(uint32_t) frame_labels;
    VECTOR(uint32_t) path;
};

static void builder_deinit(struct builder *builder)
{
    vector_deinit(&builder->first_children);
    table_deinit(&builder->other_children);
    vector_deinit(&builder->weighted);
    free(builder->placed);
    free(builder->frames);
    vector_deinit(&builder->frame_labels);
    vector_deinit(&builder->path);
}

/* Most nodes have one child at most, which is found without hashing. */
static uint32_t child_of(struct builder *builder, uint32_t parent, uint32_t label)
{
    struct call_tree *tree = builder->tree;
    uint32_t first = builder->first_children.items[parent];
    if (first && tree->nodes.items[first].label == label)
        return first;
    uint32_t child = first ? table_get(&builder->other_children, table_key(parent, label)) : 0;
    if (child)
        return child;

    child = tree->nodes.count;
    uint32_t depth = tree->nodes.items[parent].depth + 1;
    vector_push(&tree->nodes,
                (struct call_node){.label = label, .depth = depth, .parent = parent, .size = 1});
    vector_push(&builder->first_children, 0);
    if (first)
        table_set(&builder->other_children, table_key(parent, label), child);
    else
        builder->first_children.items[parent] = child;
    return child;
}

static void weigh_stacks(struct builder *builder, const struct selection *selection)
{
    struct labels *labels = &builder->tree->labels;
    uint32_t truncated = labels_add(labels, LABEL_UNKNOWN, LABEL_TRUNCATED, "");
    AUTO_FREE uint32_t *threads = xcalloc(selection->profile->threads.count + 1, sizeof(*threads));
    AUTO_TABLE struct table indexes = {0};

    vector_for_each (sample, &selection->profile->samples) {
        uint64_t weight = selection_weight(selection, sample);
        if (!weight)
            continue;
        uint32_t *thread = &threads[sample->thread];
        if (!*thread)
            *thread = child_of(builder, 0, labels_of_thread(labels, sample->thread));
        uint32_t base = sample->is_truncated ? child_of(builder, *thread, truncated) : *thread;

        uint64_t found = table_get(&indexes, table_key(base, sample->stack));
        if (found) {
            builder->weighted.items[found - 1].weight += weight;
        } else {
            vector_push(&builder->weighted, (struct weighted_stack){base, sample->stack, weight});
            table_set(&indexes, table_key(base, sample->stack), builder->weighted.count);
        }
    }
}

static uint32_t place_frame(struct builder *builder, uint32_t node, uint32_t frame)
{
    struct span *span = &builder->frames[frame];
    if (!span->count) {
        span->first = builder->frame_labels.count;
        vector_reserve(&builder->frame_labels, span->first + PROFILE_MAX_NAMES);
        span->count = labels_of_frame(&builder->tree->labels, frame,
                                      builder->frame_labels.items + span->first);
        builder->frame_labels.count += span->count;
    }

    for (uint32_t i = 0; i < span->count; i++)
        node = child_of(builder, node, builder->frame_labels.items[span->first + i]);
    return node;
}

static uint32_t place_stack(struct builder *builder, uint32_t base, uint32_t stack)
{
    const struct profile_stack *stacks = builder->profile->stacks.items;
    for (; stack && builder->placed[stack].base != base; stack = stacks[stack].parent)
        vector_push(&builder->path, stack);

    uint32_t node = stack ? builder->placed[stack].node : base;
    while (builder->path.count) {
        stack = builder->path.items[--builder->path.count];
        node = place_frame(builder, node, stacks[stack].frame);
        builder->placed[stack] = (struct placed_stack){base, node};
    }
    return node;
}

static int compare_bases(const void *a, const void *b)
{
    const struct weighted_stack *left = a;
    const struct weighted_stack *right = b;
    return COMPARE(left->base, right->base);
}

/* Leaves the nodes in an order in which a parent comes before its children. */
static void add_up(struct call_tree *tree, const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    CLEANUP(builder_deinit) struct builder builder = {.tree = tree, .profile = profile};
    vector_push(&builder.first_children, 0);
    builder.placed = xcalloc(profile->stacks.count, sizeof(*builder.placed));
    builder.frames = xcalloc(profile->frames.count + 1, sizeof(*builder.frames));

    /* With the stacks of one base together, each prefix is placed once for that base. */
    weigh_stacks(&builder, selection);
    vector_sort(&builder.weighted, compare_bases);
    vector_for_each (entry, &builder.weighted) {
        uint32_t node = place_stack(&builder, entry->base, entry->stack);
        tree->nodes.items[node].self += entry->weight;
        tree->nodes.items[node].total += entry->weight;
    }

    for (size_t id = tree->nodes.count - 1; id; id--) {
        const struct call_node *node = &tree->nodes.items[id];
        tree->nodes.items[node->parent].total += node->total;
        tree->nodes.items[node->parent].size += node->size;
    }
}

struct ordering {
    const struct call_tree *tree;
    bool heaviest_first;
};

static int compare_nodes(const void *a, const void *b, void *context)
{
    const struct ordering *ordering = context;
    const struct call_tree *tree = ordering->tree;
    const struct call_node *left = &tree->nodes.items[*(const uint32_t *)a];
    const struct call_node *right = &tree->nodes.items[*(const uint32_t *)b];

    if (ordering->heaviest_first && left->total != right->total)
        return COMPARE(right->total, left->total);
    int order = strcmp(call_tree_label(tree, left)->text, call_tree_label(tree, right)->text);
    return order ? order : COMPARE(left->label, right->label);
}

/* Returns all ids, the root's first and then by parent, with siblings in their order. */
static uint32_t *sort_siblings(const struct call_tree *tree, bool heaviest_first)
{
    size_t count = tree->nodes.count;
    const struct call_node *nodes = tree->nodes.items;
    AUTO_FREE uint32_t *bounds = xcalloc(count + 1, sizeof(*bounds)); /* of each node's children */
    bounds[0] = 1;
    for (size_t id = 1; id < count; id++)
        bounds[nodes[id].parent]++;
    for (size_t id = 1; id <= count; id++)
        bounds[id] += bounds[id - 1];

    uint32_t *order = xcalloc(count, sizeof(*order));
    for (size_t id = count - 1; id; id--)
        order[--bounds[nodes[id].parent]] = id;
    for (size_t id = 0; id < count; id++) {
        size_t children = bounds[id + 1] - bounds[id];
        if (children > 1)
            qsort_r(order + bounds[id], children, sizeof(*order), compare_nodes,
                    &(struct ordering){tree, heaviest_first});
    }
    return order;
}

static void arrange(struct call_tree *tree, bool heaviest_first)
{
    size_t count = tree->nodes.count;
    AUTO_FREE uint32_t *order = sort_siblings(tree, heaviest_first);
    AUTO_FREE struct call_node *nodes = tree->nodes.items;
    AUTO_FREE uint32_t *positions = xcalloc(count, sizeof(*positions));
    struct call_node *arranged = xcalloc(count, sizeof(*arranged));
    arranged[0] = nodes[0];

    uint32_t position = 1;
    for (size_t i = 1; i < count; i++) {
        struct call_node node = nodes[order[i]];
        if (node.parent != nodes[order[i - 1]].parent)
            position = positions[node.parent] + 1;
        node.parent = positions[node.parent];
        positions[order[i]] = position;
        arranged[position] = node;
        position += node.size;
    }
    tree->nodes.items = arranged;
    tree->nodes.capacity = count;
}

void call_tree_init(struct call_tree *tree, const struct selection *selection,
                    const struct call_tree_options *options)
{
    *tree = (struct call_tree){.labels = {.profile = selection->profile,
                                          .by_module = options->by_module,
                                          .is_brief = options->is_brief,
                                          .by_line = selection->lines}};
    uint32_t all = labels_add(&tree->labels, LABEL_THREAD, "all", "");
    vector_push(&tree->nodes, (struct call_node){.label = all, .size = 1});

    add_up(tree, selection);
    arrange(tree, options->heaviest_first);
}

void call_tree_deinit(struct call_tree *tree)
{
    labels_deinit(&tree->labels);
    vector_deinit(&tree->nodes);
}
