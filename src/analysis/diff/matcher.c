#include "analysis/diff/matcher.h"

/* The entries that share a key. */
struct group {
    uint32_t unmatched[DIFF_SIDES];
    uint32_t last_unmatched[DIFF_SIDES];
    bool is_on[DIFF_SIDES];
};

struct grouping {
    struct intern keys;
    struct group *groups;
    uint32_t *group_of; /* for each entry; 0 if it has no key */
};

static void grouping_deinit(struct grouping *grouping)
{
    intern_deinit(&grouping->keys);
    free(grouping->groups);
    free(grouping->group_of);
}

void matcher_deinit(struct matcher *matcher)
{
    intern_deinit(&matcher->names);
    vector_deinit(&matcher->entries);
    buffer_deinit(&matcher->scratch);
}

uint32_t matcher_add(struct matcher *matcher, enum diff_moment side, struct match_name name)
{
    matcher->scratch.size = 0;
    buffer_append(&matcher->scratch, name.text, strlen(name.text) + 1);
    buffer_text(&matcher->scratch, name.place);

    uint32_t id = intern_add(&matcher->names, matcher->scratch.data, matcher->scratch.size);
    if (id == matcher->entries.count)
        vector_push(&matcher->entries, (struct match_entry){.target = id});
    matcher->entries.items[id].is_on[side] = true;
    return id;
}

struct match_name matcher_result(const struct matcher *matcher, uint32_t entry)
{
    const char *text = intern_string(&matcher->names, matcher->entries.items[entry].target);
    return (struct match_name){text, text + strlen(text) + 1};
}

static void group_entries(struct grouping *grouping, const struct matcher *matcher, match_key *key,
                          const void *context)
{
    grouping->groups = xcalloc(matcher->entries.count + 1, sizeof(*grouping->groups));
    grouping->group_of = xcalloc(matcher->entries.count + 1, sizeof(*grouping->group_of));
    intern_add_string(&grouping->keys, "");

    AUTO_BUFFER struct buffer text = {0};
    for (size_t id = 0; id < matcher->entries.count; id++) {
        text.size = 0;
        key(&text, matcher_result(matcher, id), context);
        if (!text.size)
            continue;

        grouping->group_of[id] = intern_add(&grouping->keys, text.data, text.size);
        struct group *group = &grouping->groups[grouping->group_of[id]];
        const bool *is_on = matcher->entries.items[id].is_on;
        for (int side = 0; side < DIFF_SIDES; side++) {
            group->is_on[side] |= is_on[side];
            if (is_on[side] && !is_on[!side]) {
                group->unmatched[side]++;
                group->last_unmatched[side] = id;
            }
        }
    }
}

static void redirect(struct matcher *matcher, uint32_t id, uint32_t target)
{
    matcher->entries.items[id] = (struct match_entry){{true, true}, target};
    matcher->entries.items[target] = matcher->entries.items[id];
}

void matcher_pair(struct matcher *matcher, match_key *key, const void *context)
{
    CLEANUP(grouping_deinit) struct grouping grouping = {0};
    group_entries(&grouping, matcher, key, context);
    for (size_t i = 1; i < intern_count(&grouping.keys); i++) {
        const struct group *group = &grouping.groups[i];
        if (group->unmatched[DIFF_BEFORE] == 1 && group->unmatched[DIFF_AFTER] == 1)
            redirect(matcher, group->last_unmatched[DIFF_BEFORE],
                     group->last_unmatched[DIFF_AFTER]);
    }
}

void matcher_merge(struct matcher *matcher, match_key *key, const void *context)
{
    CLEANUP(grouping_deinit) struct grouping grouping = {0};
    group_entries(&grouping, matcher, key, context);
    for (size_t id = 0, count = matcher->entries.count; id < count; id++) {
        const struct group *group = &grouping.groups[grouping.group_of[id]];
        if (!group->is_on[DIFF_BEFORE] || !group->is_on[DIFF_AFTER])
            continue;
        if (!group->unmatched[DIFF_BEFORE] && !group->unmatched[DIFF_AFTER])
            continue;
        struct match_name name = {intern_string(&grouping.keys, grouping.group_of[id]), ""};
        redirect(matcher, id, matcher_add(matcher, DIFF_AFTER, name));
    }
}
