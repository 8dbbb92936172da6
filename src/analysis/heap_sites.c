#include "analysis/heap_sites.h"

#include "analysis/owners.h"
#include "base/text.h"
#include "profile/heap.h"

enum {
    MAX_SKIPPED_CALLERS = 64
};

static const char *const metrics[SITE_AMOUNT_COUNT] = {
    [SITE_PEAK_BYTES] = HEAP_PEAK_BYTES,
    [SITE_LIVE_BYTES] = HEAP_LIVE_BYTES,
    [SITE_LIVE_COUNT] = HEAP_LIVE_COUNT,
};

/* `copies` has each of the tree's labels' id in `sites`, or 0, so that none is read twice. */
static uint32_t copy_label(struct heap_sites *sites, const struct call_tree *tree, uint32_t *copies,
                           uint32_t node)
{
    uint32_t id = tree->nodes.items[node].label;
    const struct label *label = &tree->labels.list.items[id];
    if (node && !copies[id])
        copies[id] = labels_copy(&sites->labels, label);
    return node ? copies[id] : 0;
}

/* Whether `caller` is only the way into a program, which is the same for every site. */
static bool is_start_up(const struct label *callee, const struct label *caller)
{
    if (callee->kind == LABEL_RUNTIME)
        return caller->kind != LABEL_RUNTIME;
    return text_has_prefix(caller->text, "__libc_start_") || !strcmp(callee->text, "main") ||
           text_has_prefix(callee->text, "main (");
}

/*
 * The next node of a chain. A stripped library's unnamed callers are passed over where a function
 * of that library with a name comes after them, since they would fill the chain and say nothing.
 */
static uint32_t caller_of(const struct call_tree *tree, const struct owner *owners, uint32_t callee)
{
    const struct call_node *nodes = tree->nodes.items;
    const char *module = call_tree_label(tree, &nodes[callee])->module;
    uint32_t nearest = owners[nodes[callee].parent].node;
    uint32_t node = nearest;
    for (size_t skipped = 0; node && skipped < MAX_SKIPPED_CALLERS; skipped++) {
        const struct label *label = call_tree_label(tree, &nodes[node]);
        if (strcmp(label->module, module) != 0)
            break;
        if (!label_is_unnamed(label))
            return node;
        node = owners[nodes[node].parent].node;
    }
    return nearest;
}

static struct heap_site site_of(struct heap_sites *sites, const struct call_tree *tree,
                                uint32_t *copies, const struct owner *owners, uint32_t leaf)
{
    const struct call_node *nodes = tree->nodes.items;
    struct heap_site site = {.through = copy_label(sites, tree, copies, owners[leaf].through)};
    uint32_t node = owners[leaf].node;
    if (!node)
        site.chain[0] = labels_add(&sites->labels, LABEL_UNKNOWN, LABEL_NO_FRAMES, "");

    for (size_t depth = 0; node && depth < HEAP_SITE_DEPTH; depth++) {
        site.chain[depth] = copy_label(sites, tree, copies, node);
        uint32_t caller = caller_of(tree, owners, node);
        if (is_start_up(call_tree_label(tree, &nodes[node]), call_tree_label(tree, &nodes[caller])))
            break;
        node = caller;
    }
    return site;
}

static void add_amount(struct heap_sites *sites, struct intern *chains,
                       const struct selection *selection, enum heap_site_amount amount)
{
    AUTO_SELECTION struct selection weighed;
    selection_init_like(&weighed, selection, metrics[amount]);
    weighed.lines = true;
    AUTO_CALL_TREE struct call_tree tree;
    call_tree_init(&tree, &weighed,
                   &(struct call_tree_options){.by_module = true, .is_brief = true});
    AUTO_FREE struct owner *owners = owners_of_tree(&tree, OWNER_ALLOCATING);
    AUTO_FREE uint32_t *copies = xcalloc(tree.labels.list.count, sizeof(*copies));

    uint32_t thread = 0;
    for (size_t node = 1; node < tree.nodes.count; node++) {
        if (tree.nodes.items[node].depth == 1) {
            sites->has_several_threads |= thread != 0;
            thread = copy_label(sites, &tree, copies, node);
        }
        if (!tree.nodes.items[node].self)
            continue;
        struct heap_site site = site_of(sites, &tree, copies, owners, node);
        site.thread = thread;
        uint32_t id = intern_add(chains, site.chain, sizeof(site.chain));
        if (id == sites->list.count)
            vector_push(&sites->list, site);

        struct heap_site *known = &sites->list.items[id];
        known->amounts[amount] += tree.nodes.items[node].self;
        if (known->through != site.through)
            known->through = 0;
        if (known->thread != site.thread)
            known->thread = 0;
    }
}

void heap_sites_init(struct heap_sites *sites, const struct selection *selection)
{
    *sites = (struct heap_sites){.labels = {.profile = selection->profile, .by_module = true}};
    labels_add(&sites->labels, LABEL_THREAD, "", ""); /* so that 0 means none */

    AUTO_INTERN struct intern chains = {0};
    for (enum heap_site_amount amount = 0; amount < SITE_AMOUNT_COUNT; amount++)
        add_amount(sites, &chains, selection, amount);
}

void heap_sites_deinit(struct heap_sites *sites)
{
    labels_deinit(&sites->labels);
    vector_deinit(&sites->list);
}

static int compare_sites(const void *a, const void *b, void *context)
{
    const struct heap_site *left = a;
    const struct heap_site *right = b;
    enum heap_site_amount amount = *(const enum heap_site_amount *)context;
    int order = COMPARE(right->amounts[amount], left->amounts[amount]);
    for (size_t i = 0; !order && i < HEAP_SITE_DEPTH; i++)
        order = COMPARE(left->chain[i], right->chain[i]);
    return order;
}

size_t heap_sites_rank(struct heap_sites *sites, enum heap_site_amount amount)
{
    size_t count = sites->list.count;
    if (count)
        qsort_r(sites->list.items, count, sizeof(*sites->list.items), compare_sites, &amount);
    while (count && !sites->list.items[count - 1].amounts[amount])
        count--;
    return count;
}
