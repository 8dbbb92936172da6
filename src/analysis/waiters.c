#include "analysis/waiters.h"

#include "base/text.h"

static bool is_system(const struct label *label)
{
    static const char *const prefixes[] = {"libc.so", "libc-", "libpthread", "libstdc++",
                                           "libc++",  "ld-",   "[vdso]"};
    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
        if (text_has_prefix(label->module, prefixes[i]))
            return true;
    }
    return label->kind == LABEL_KERNEL;
}

static bool is_waiting(const char *event)
{
    return !strcmp(event, "offcpu") || !strcmp(event, "wall");
}

bool waiters_apply(const struct selection *selection)
{
    return is_waiting(selection->event);
}

static void split_at(struct profile *profile, uint64_t time_ns)
{
    for (size_t i = profile->samples.count; i--;) {
        struct profile_sample *first = &profile->samples.items[i];
        if (time_ns <= first->time_ns || time_ns - first->time_ns >= first->value ||
            !is_waiting(profile_text(profile, profile->series.items[first->series].event)))
            continue;

        struct profile_sample rest = *first;
        first->value = time_ns - first->time_ns;
        rest.time_ns = time_ns;
        rest.count = 0;
        rest.value -= first->value;
        vector_push(&profile->samples, rest);
    }
}

void waiters_split(struct profile *profile, const struct filter *filter)
{
    vector_for_each (term, &filter->terms) {
        if (term->kind == FILTER_FROM || term->kind == FILTER_TO)
            split_at(profile, term->number);
    }
}

struct heap_owner *waiters_find(const struct call_tree *tree)
{
    struct heap_owner *owners = xcalloc(tree->nodes.count, sizeof(*owners));

    for (uint32_t i = 1; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        const struct label *label = call_tree_label(tree, node);
        owners[i].node = i;

        /* A thread's node is no owner, and "[waiting for CPU]" is its own. */
        if (node->depth <= 2 || label->kind == LABEL_RUNTIME || label->kind == LABEL_UNKNOWN)
            continue;
        uint32_t outer = owners[node->parent].node;
        const struct label *owner = call_tree_label(tree, &tree->nodes.items[outer]);
        if (owner->kind == LABEL_RUNTIME ||
            (is_system(label) && !is_system(owner) && owner->kind != LABEL_UNKNOWN))
            owners[i].node = outer;
    }
    return owners;
}
