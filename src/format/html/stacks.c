#include "format/html/stacks.h"

#include "analysis/diff/functions.h"
#include "analysis/short_name.h"

static const struct {
    const char *name;
    const char *suffix; /* that text reports add, and the page shows as a colour */
} kinds[LABEL_KIND_COUNT] = {
    [LABEL_NATIVE] = {"native", ""},     [LABEL_INLINED] = {"inlined", "_[i]"},
    [LABEL_KERNEL] = {"kernel", "_[k]"}, [LABEL_JIT] = {"jit", "_[j]"},
    [LABEL_RUNTIME] = {"runtime", ""},   [LABEL_UNKNOWN] = {"unknown", ""},
    [LABEL_THREAD] = {"thread", ""},
};

static uint32_t site_of(struct html_stacks *stacks, uint32_t label, const char *file, uint32_t line)
{
    uint32_t key[] = {label, intern_add_string(&stacks->files, line ? file : ""), *file ? line : 0};
    size_t known = intern_count(&stacks->sites);
    uint32_t site = intern_add(&stacks->sites, key, sizeof(key));
    for (size_t i = 0; site == known && i < ARRAY_SIZE(key); i++)
        buffer_uleb(&stacks->columns->of[COLUMN_SITE_LABEL + i], key[i]);
    if (site == known)
        vector_push(&stacks->site_labels, label);
    return site;
}

void html_stacks_init(struct html_stacks *stacks, struct html_columns *columns, bool is_diff)
{
    *stacks =
        (struct html_stacks){.is_diff = is_diff, .columns = columns, .labels.by_module = !is_diff};

    /* web/viewer/model/labels.js knows these by their place. */
    labels_add(&stacks->labels, LABEL_THREAD, "all", "");
    labels_add(&stacks->labels, LABEL_UNKNOWN, LABEL_NO_FRAMES, "");
    labels_add(&stacks->labels, LABEL_UNKNOWN, "[hidden frames]", "");
    labels_add(&stacks->labels, LABEL_UNKNOWN, "[further callers]", "");

    uint32_t truncated = labels_add(&stacks->labels, LABEL_UNKNOWN, LABEL_TRUNCATED, "");
    stacks->truncated_site = site_of(stacks, truncated, "", 0);
}

static void forget_profile(struct html_stacks *stacks)
{
    free(stacks->nodes[false]);
    free(stacks->nodes[true]);
    free(stacks->frames);
    vector_deinit(&stacks->frame_sites);
}

void html_stacks_deinit(struct html_stacks *stacks)
{
    forget_profile(stacks);
    labels_deinit(&stacks->labels);
    intern_deinit(&stacks->files);
    intern_deinit(&stacks->sites);
    table_deinit(&stacks->children);
    vector_deinit(&stacks->site_labels);
    vector_deinit(&stacks->tree);
    vector_deinit(&stacks->path);
}

void html_stacks_turn_to(struct html_stacks *stacks, const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    forget_profile(stacks);
    stacks->labels.profile = profile;
    stacks->labels.by_line = selection->lines;
    stacks->nodes[false] = xcalloc(profile->stacks.count, sizeof(uint32_t));
    stacks->nodes[true] = xcalloc(profile->stacks.count, sizeof(uint32_t));
    stacks->frames = xcalloc(profile->frames.count + 1, sizeof(*stacks->frames));
}

static struct html_site_span add_sites(struct html_stacks *stacks, uint32_t id)
{
    const struct profile *profile = stacks->labels.profile;
    const struct profile_frame *frame = &profile->frames.items[id];
    uint32_t labels[PROFILE_MAX_NAMES];
    struct html_site_span span = {stacks->frame_sites.count,
                                  labels_of_frame(&stacks->labels, id, labels)};

    size_t next = 0;
    for (size_t i = 0; i < span.count; i++) {
        struct profile_name name = {0};
        /* An inlined function without a name has no label. */
        for (bool found = false; !found && next < frame->name_count; next++) {
            name = profile->names.items[frame->first_name + next];
            found = name.function || (!next && !frame->is_inlined);
        }
        vector_push(&stacks->frame_sites,
                    site_of(stacks, labels[i], profile_text(profile, name.file), name.line));
    }
    return span;
}

static uint32_t child_of(struct html_stacks *stacks, uint32_t parent, uint32_t site)
{
    uint32_t child = table_get(&stacks->children, table_key(parent, site));
    if (child)
        return child;

    child = stacks->children.count + 1;
    table_set(&stacks->children, table_key(parent, site), child);
    buffer_uleb(&stacks->columns->of[COLUMN_NODE_PARENT], child - parent);
    buffer_uleb(&stacks->columns->of[COLUMN_NODE_SITE], site);
    vector_push(&stacks->tree, (struct html_node){parent, stacks->site_labels.items[site]});
    return child;
}

static uint32_t place_frame(struct html_stacks *stacks, uint32_t node, uint32_t frame)
{
    struct html_site_span *span = &stacks->frames[frame];
    if (!span->count)
        *span = add_sites(stacks, frame);
    for (uint32_t i = 0; i < span->count; i++)
        node = child_of(stacks, node, stacks->frame_sites.items[span->first + i]);
    return node;
}

uint32_t html_stacks_node(struct html_stacks *stacks, uint32_t stack, bool is_truncated)
{
    const struct profile_stack *recorded = stacks->labels.profile->stacks.items;
    uint32_t *nodes = stacks->nodes[is_truncated];
    if (is_truncated && !nodes[0])
        nodes[0] = child_of(stacks, 0, stacks->truncated_site);

    for (; stack && !nodes[stack]; stack = recorded[stack].parent)
        vector_push(&stacks->path, stack);

    uint32_t node = nodes[stack];
    while (stacks->path.count) {
        stack = stacks->path.items[--stacks->path.count];
        node = nodes[stack] = place_frame(stacks, node, recorded[stack].frame);
    }
    return node;
}

void html_stacks_mark_owners(const struct html_stacks *stacks, unsigned rules)
{
    if (!(rules & ~(1U << OWNER_INNERMOST)))
        return;

    AUTO_FREE uint8_t *passes = xcalloc(stacks->tree.count + 1, sizeof(*passes));
    for (enum owner_rule rule = OWNER_INNERMOST + 1; rule < OWNER_RULE_COUNT; rule++) {
        if (!(rules & 1U << rule))
            continue;
        CLEANUP(owners_deinit) struct owners owners;
        owners_init(&owners, &stacks->labels, rule);
        for (size_t i = 0; i < stacks->tree.count; i++) {
            const struct html_node *node = &stacks->tree.items[i];
            if (owners_add(&owners, node->parent, node->label).node != i + 1)
                passes[i] |= 1U << rule;
        }
    }
    for (size_t i = 0; i < stacks->tree.count; i++)
        buffer_uleb(&stacks->columns->of[COLUMN_NODE_PASSES], passes[i]);
}

/* For each label, the one that stands for its function in the table. The caller frees the array. */
static uint32_t *find_functions(const struct html_stacks *stacks)
{
    const struct label *labels = stacks->labels.list.items;
    size_t count = stacks->labels.list.count;
    uint32_t *functions = xcalloc(count, sizeof(*functions));
    for (size_t i = 0; i < count; i++)
        functions[i] = i;
    if (!stacks->is_diff)
        return functions;

    AUTO_DIFF_FUNCTIONS struct diff_functions merged = {0};
    AUTO_FREE uint32_t *ids = diff_functions_of_labels(&merged, &stacks->labels);
    AUTO_FREE uint32_t *chosen = xcalloc(merged.list.count, sizeof(*chosen));
    for (size_t i = 0; i < count; i++) {
        uint32_t *label = &chosen[ids[i]];
        if (labels[i].kind != LABEL_THREAD && (!*label || labels[*label].kind == LABEL_INLINED))
            *label = i;
    }
    for (size_t i = 0; i < count; i++) {
        if (labels[i].kind != LABEL_THREAD)
            functions[i] = chosen[ids[i]];
    }
    return functions;
}

static void put_brief(struct buffer *out, enum label_kind kind, const char *text)
{
    const char *path = kind == LABEL_RUNTIME ? strstr(text, " (") : NULL;
    if (path && strchr(path, '/'))
        buffer_format(out, "%.*s (%s", (int)(path - text), text, strrchr(path, '/') + 1);
    else if (kind == LABEL_NATIVE || kind == LABEL_INLINED)
        short_name(out, text);
    else
        buffer_text(out, text);
}

/* The brief text is left empty where it is the same. */
static json_t *describe_label(const struct label *label, uint32_t function)
{
    size_t length = strlen(label->text);
    AUTO_FREE char *text =
        xstrndup(label->text, length - MIN(length, strlen(kinds[label->kind].suffix)));
    AUTO_BUFFER struct buffer brief = {0};
    put_brief(&brief, label->kind, text);
    return json_pack(
        "[ooosio]", json_value_printable(text),
        json_value_printable(strcmp(buffer_string(&brief), text) ? buffer_string(&brief) : ""),
        json_value_printable(label->module), kinds[label->kind].name, (int)label->language,
        json_value_number(function));
}

void html_stacks_describe(const struct html_stacks *stacks, json_t *page)
{
    html_set(page, "labels", json_array());
    AUTO_FREE uint32_t *functions = find_functions(stacks);
    for (size_t i = 0; i < stacks->labels.list.count; i++)
        html_add(page, "labels", describe_label(&stacks->labels.list.items[i], functions[i]));

    html_set(page, "languages", json_array());
    for (enum language language = LANGUAGE_NONE; language < LANGUAGE_COUNT; language++) {
        const struct language_info *info = language_info(language);
        html_add(page, "languages",
                 json_pack("{ssssss}", "name", info->name, "light", info->colors.light, "dark",
                           info->colors.dark));
    }

    html_set(page, "files", json_array());
    for (size_t i = 0; i < intern_count(&stacks->files); i++)
        html_add(page, "files", json_value_printable(intern_string(&stacks->files, i)));
}
