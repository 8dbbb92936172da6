#include "analysis/live/rows.h"

bool live_labels_equal(const struct label *a, const struct label *b)
{
    return a->kind == b->kind && !strcmp(a->text, b->text) && !strcmp(a->module, b->module);
}

static void list_functions(live_rows *rows, const struct live_sum *sum)
{
    for (size_t i = 0; i < sum->functions.count; i++) {
        struct live_row row = {sum->labels.list.items[i], sum->functions.items[i]};
        if (row.share.total && row.label.kind != LABEL_THREAD)
            vector_push(rows, row);
    }
}

static bool find_label(const struct live_sum *sum, const struct label *label, uint32_t *id)
{
    for (*id = 0; *id < sum->labels.list.count; ++*id) {
        if (live_labels_equal(&sum->labels.list.items[*id], label))
            return true;
    }
    return false;
}

/* The node above `path`, which starts at `node`; 0 if the stack goes another way. */
static uint32_t climb(const struct live_sum *sum, uint32_t node, const uint32_t *path, size_t depth)
{
    for (size_t i = 0; i < depth && node; i++)
        node = sum->nodes.items[node].label == path[i] ? sum->nodes.items[node].parent : 0;
    return node;
}

/* `shares` has an entry for each label. */
static void weigh_callers(struct live_share *shares, const struct live_sum *sum,
                          const uint32_t *path, size_t depth)
{
    struct origin {
        bool is_inside; /* of a call to the path's first function */
        uint32_t caller;
    };
    AUTO_FREE struct origin *origins = xcalloc(sum->nodes.count, sizeof(*origins));

    for (size_t i = 1; i < sum->nodes.count; i++) {
        const struct live_node *node = &sum->nodes.items[i];
        origins[i] = origins[node->parent];
        if (node->label != path[0])
            continue;

        bool is_outermost = !origins[i].is_inside;
        if (is_outermost)
            origins[i] = (struct origin){true, climb(sum, i, path, depth)};
        if (!origins[i].caller)
            continue;
        struct live_share *share = &shares[sum->nodes.items[origins[i].caller].label];
        share->self += node->share.self;
        share->total += is_outermost ? node->share.total : 0;
    }
}

static void list_callers(live_rows *rows, const struct live_sum *sum, const uint32_t *path,
                         size_t depth)
{
    AUTO_FREE struct live_share *shares = xcalloc(sum->functions.count, sizeof(*shares));
    weigh_callers(shares, sum, path, depth);

    /* What is left came through stacks that were trimmed away. */
    struct live_row rest = {{LABEL_UNKNOWN, LABEL_RARE_CALLERS, "", LANGUAGE_NONE},
                            sum->functions.items[path[0]]};
    for (size_t i = 0; i < sum->functions.count; i++) {
        if (shares[i].total)
            vector_push(rows, (struct live_row){sum->labels.list.items[i], shares[i]});
        rest.share.self -= MIN(rest.share.self, shares[i].self);
        rest.share.total -= MIN(rest.share.total, shares[i].total);
    }
    rest.share.self = MIN(rest.share.self, rest.share.total);
    if (depth == 1 && rest.share.total)
        vector_push(rows, rest);
}

void live_rows_list(live_rows *rows, const struct live_sum *sum, const struct label *path,
                    size_t depth)
{
    if (!depth) {
        list_functions(rows, sum);
        return;
    }

    AUTO_FREE uint32_t *ids = xcalloc(depth, sizeof(*ids));
    for (size_t i = 0; i < depth; i++) {
        if (!find_label(sum, &path[i], &ids[i]))
            return;
    }
    list_callers(rows, sum, ids, depth);
}

static int compare_names(const void *a, const void *b)
{
    const struct label *left = &((const struct live_row *)a)->label;
    const struct label *right = &((const struct live_row *)b)->label;
    return strcasecmp(left->text, right->text) ?: strcmp(left->module, right->module);
}

static int compare_selves(const void *a, const void *b)
{
    const struct live_share *left = &((const struct live_row *)a)->share;
    const struct live_share *right = &((const struct live_row *)b)->share;
    if (left->self != right->self)
        return COMPARE(right->self, left->self);
    return COMPARE(right->total, left->total) ?: compare_names(a, b);
}

static int compare_totals(const void *a, const void *b)
{
    const struct live_row *left = a;
    const struct live_row *right = b;
    return COMPARE(right->share.total, left->share.total) ?: compare_selves(a, b);
}

void live_rows_sort(live_rows *rows, enum live_order order)
{
    static int (*const comparisons[LIVE_ORDER_COUNT])(const void *, const void *) = {
        [LIVE_BY_SELF] = compare_selves,
        [LIVE_BY_TOTAL] = compare_totals,
        [LIVE_BY_NAME] = compare_names,
    };
    vector_sort(rows, comparisons[order]);
}
