/* Functions by their own share, with the share of everything that they call. */
#include "export/call_tree.h"
#include "export/heap_owners.h"
#include "export/listing.h"
#include "export/waiters.h"

#define MODULE_HEADING "module"

enum {
    MAX_MODULE_WIDTH = 24
};

struct function {
    const struct label *label;
    uint64_t self;
    uint64_t total;
    size_t counted_until; /* the node that ends the subtree which `total` took in last */
};

static int compare_functions(const void *a, const void *b)
{
    const struct function *left = a;
    const struct function *right = b;
    if (left->self != right->self)
        return COMPARE(right->self, left->self);
    if (left->total != right->total)
        return COMPARE(right->total, left->total);
    int order = strcmp(left->label->text, right->label->text);
    return order ? order : strcmp(left->label->module, right->label->module);
}

/*
 * Returns the functions in order, and sets `*count` to how many of them were sampled. With
 * `owners`, a stack counts as its owner's own, and not as its innermost function's.
 */
static struct function *rank_functions(struct call_tree *tree, const struct heap_owner *owners,
                                       size_t *count)
{
    uint32_t no_frames = labels_add(&tree->labels, LABEL_UNKNOWN, LABEL_NO_FRAMES, "");
    *count = tree->labels.list.count;
    struct function *functions = xcalloc(*count, sizeof(*functions));
    for (size_t i = 0; i < *count; i++)
        functions[i].label = &tree->labels.list.items[i];

    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        bool is_thread = node->depth == 1;
        struct function *function = &functions[is_thread ? no_frames : node->label];
        if (owners && !is_thread)
            functions[tree->nodes.items[owners[i].node].label].self += node->self;
        else
            function->self += node->self;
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

static const char *module_cell(struct buffer *cell, const char *module, size_t width)
{
    cell->size = 0;
    size_t used = text_fit(cell, *module ? module : "-", width);
    buffer_format(cell, "%*s  ", (int)(width - used), "");
    return buffer_string(cell);
}

static bool mixes_python_and_native(const struct function *functions, size_t count)
{
    bool has_kind[LABEL_KIND_COUNT] = {0};
    for (size_t i = 0; i < count; i++)
        has_kind[functions[i].label->kind] = true;
    return has_kind[LABEL_RUNTIME] && has_kind[LABEL_NATIVE];
}

void export_top(struct sink *sink, const struct view *view, const struct export_options *options)
{
    if (view->is_heap && view->is_default_metric) {
        export_heap_overview(sink, view, options);
        return;
    }

    struct listing listing;
    if (!listing_begin(&listing, sink, view, options))
        return;

    bool is_waiting = waiters_apply(view);
    AUTO_CALL_TREE struct call_tree tree;
    call_tree_init(&tree, view, &(struct call_tree_options){.by_module = true});
    AUTO_FREE struct heap_owner *owners = view->is_heap ? heap_owners_find(&tree)
                                          : is_waiting  ? waiters_find(&tree)
                                                        : NULL;
    size_t count;
    AUTO_FREE struct function *functions = rank_functions(&tree, owners, &count);
    size_t shown = options->max_rows ? MIN(count, options->max_rows) : count;

    size_t width = strlen(MODULE_HEADING);
    for (size_t i = 0; i < shown; i++)
        width = MAX(width, MIN(text_width(functions[i].label->module), MAX_MODULE_WIDTH));

    AUTO_BUFFER struct buffer cell = {0};
    AUTO_FREE char *headings = xformat("%sfunction", module_cell(&cell, MODULE_HEADING, width));
    listing_headings(&listing, "self", "total", headings);
    for (const struct function *row = functions; row < functions + shown; row++)
        listing_row(&listing, row->self, row->total, module_cell(&cell, row->label->module, width),
                    row->label);

    uint64_t rest = 0;
    for (size_t i = shown; i < count; i++)
        rest += functions[i].self;
    if (shown < count)
        buffer_format(&sink->text, "\n%s more with %s in all; -n 0 shows every function.\n",
                      text_count(count - shown).text, text_share(rest, view->total).text);
    if (is_waiting)
        buffer_text(
            &sink->text,
            "Time in the kernel and the C library counts for its caller; -f tree shows it.\n");
    if (!owners && mixes_python_and_native(functions, count))
        buffer_format(&sink->text, "%s--python-only counts native time for its Python caller.\n",
                      shown < count ? "" : "\n");
}
