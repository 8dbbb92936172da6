#include "analysis/diff/diff.h"

#include <math.h>
#include <stdio.h>

/* What the weights of the joint tree add up to, roughly. */
#define TREE_WEIGHT 1e9

/* One side's tree on its way into the joint one. */
struct source {
    struct call_tree tree;
    size_t next;
    uint32_t *nodes;  /* for each node so far, the joint tree's */
    uint32_t *labels; /* likewise */
};

static void source_init(struct source *source, const struct selection *selection,
                        struct labels *labels)
{
    *source = (struct source){0};
    call_tree_init(&source->tree, selection, &(struct call_tree_options){0});
    source->nodes = xcalloc(source->tree.nodes.count, sizeof(*source->nodes));
    source->labels = xcalloc(source->tree.labels.list.count, sizeof(*source->labels));
    for (size_t i = 0; i < source->tree.labels.list.count; i++) {
        const struct label *label = &source->tree.labels.list.items[i];
        source->labels[i] = labels_copy(labels, label);
    }
}

static void source_deinit(struct source *source)
{
    call_tree_deinit(&source->tree);
    free(source->nodes);
    free(source->labels);
}

static const struct call_node *next_node(const struct source *source)
{
    return source->next < source->tree.nodes.count ? &source->tree.nodes.items[source->next] : NULL;
}

/* Both trees are in pre-order by name, so the deeper node is next, and equals in depth are
 * siblings. */
static int compare_next(const struct source *before, const struct source *after)
{
    const struct call_node *left = next_node(before);
    const struct call_node *right = next_node(after);
    if (!left || !right)
        return left ? -1 : 1;
    if (left->depth != right->depth)
        return COMPARE(right->depth, left->depth);
    return strcmp(call_tree_label(&before->tree, left)->text,
                  call_tree_label(&after->tree, right)->text);
}

/* Makes the side's next node part of the joint tree's last. */
static void take_next(struct diff *diff, enum diff_moment side, struct source *source)
{
    const struct call_node *node = next_node(source);
    size_t last = diff->tree.nodes.count - 1;
    diff->tree.nodes.items[last] = (struct call_node){.label = source->labels[node->label],
                                                      .depth = node->depth,
                                                      .parent = source->nodes[node->parent],
                                                      .size = 1};
    diff->amounts.items[last].self[side] = node->self;
    diff->amounts.items[last].total[side] = node->total;
    source->nodes[source->next++] = last;
}

static double measure_both(const struct diff *diff, const uint64_t amounts[DIFF_SIDES])
{
    return diff_measure(diff, DIFF_BEFORE, amounts[DIFF_BEFORE]) +
           diff_measure(diff, DIFF_AFTER, amounts[DIFF_AFTER]);
}

static void weigh_nodes(struct diff *diff)
{
    double whole = measure_both(diff, diff->amounts.items[0].total);
    for (size_t id = diff->tree.nodes.count - 1; id; id--) {
        struct call_node *node = &diff->tree.nodes.items[id];
        node->self =
            (uint64_t)ceil(measure_both(diff, diff->amounts.items[id].self) / whole * TREE_WEIGHT);
        node->total += node->self;
        diff->tree.nodes.items[node->parent].total += node->total;
        diff->tree.nodes.items[node->parent].size += node->size;
    }
}

void diff_build(struct diff *diff)
{
    diff->tree.labels.profile = diff->selections[DIFF_AFTER]->profile;
    struct source sources[DIFF_SIDES];
    for (int side = 0; side < DIFF_SIDES; side++) {
        diff->sides[side] = diff_side_of(diff->selections[side]);
        source_init(&sources[side], diff->selections[side], &diff->tree.labels);
    }

    while (next_node(&sources[DIFF_BEFORE]) || next_node(&sources[DIFF_AFTER])) {
        int order = compare_next(&sources[DIFF_BEFORE], &sources[DIFF_AFTER]);
        vector_push(&diff->tree.nodes, (struct call_node){0});
        vector_push(&diff->amounts, (struct diff_amounts){0});
        if (order <= 0)
            take_next(diff, DIFF_BEFORE, &sources[DIFF_BEFORE]);
        if (order >= 0)
            take_next(diff, DIFF_AFTER, &sources[DIFF_AFTER]);
    }

    source_deinit(&sources[DIFF_BEFORE]);
    source_deinit(&sources[DIFF_AFTER]);
    weigh_nodes(diff);
}

void diff_deinit(struct diff *diff)
{
    call_tree_deinit(&diff->tree);
    vector_deinit(&diff->amounts);
}

double diff_measure(const struct diff *diff, enum diff_moment side, uint64_t amount)
{
    return diff->absolute || !amount ? (double)amount : (double)amount / diff->sides[side].total;
}

struct diff_change diff_change_of(const struct diff *diff, const uint64_t amounts[DIFF_SIDES])
{
    double amount = diff_measure(diff, DIFF_AFTER, amounts[DIFF_AFTER]) -
                    diff_measure(diff, DIFF_BEFORE, amounts[DIFF_BEFORE]);
    return (struct diff_change){
        amount, amount == 0 || diff_is_noise(diff->sides, (double)amounts[DIFF_BEFORE],
                                             (double)amounts[DIFF_AFTER], diff->absolute)};
}

struct short_text diff_measure_text(const struct diff *diff, enum diff_moment side, uint64_t amount)
{
    const struct selection *selection = diff->selections[side];
    return diff->absolute ? selection_amount(selection, amount)
                          : text_share(amount, MAX(selection->total, 1));
}

struct short_text diff_change_text(const struct diff *diff, struct diff_change change)
{
    struct short_text text = {"0"};
    if (change.amount == 0)
        return text;
    if (!diff->absolute) {
        snprintf(text.text, sizeof(text.text), "%+.1f", 100 * change.amount);
        return text;
    }

    double size = fmin(fabs(change.amount), nextafter((double)UINT64_MAX, 0));
    snprintf(text.text, sizeof(text.text), "%c%.30s", change.amount > 0 ? '+' : '-',
             selection_amount(diff->selections[DIFF_AFTER], (uint64_t)size).text);
    return text;
}

void diff_describe_side(const struct diff *diff, enum diff_moment side, struct buffer *out)
{
    const struct selection *selection = diff->selections[side];
    buffer_text(out, side == DIFF_BEFORE ? "before: " : "after:  ");
    text_printable(out, diff->names[side]);
    buffer_text(out, ", ");
    selection_summary(selection, out);
    buffer_text(out, selection->filter ? "; " : "");
    selection_filter_summary(selection, out);
}

void diff_summary(const struct diff *diff, struct buffer *out)
{
    const struct selection *selection = diff->selections[DIFF_AFTER];
    uint64_t before = diff->selections[DIFF_BEFORE]->total;
    buffer_text(out, diff->absolute ? "Amounts of " : "Shares of ");
    text_printable(out, selection->metric);
    buffer_format(out, "; in all %s → %s", selection_amount(selection, before).text,
                  selection_amount(selection, selection->total).text);
    if (before)
        buffer_format(out, " (%+.1f%%)", 100 * ((double)selection->total / (double)before - 1));
}
