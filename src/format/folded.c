/* "THREAD;outermost;…;innermost VALUE", as flamegraph.pl and its kin read it. */
#include "format/folded.h"

#include <inttypes.h>

#include "format/format.h"

/* The format has no escapes; other tools put a colon for the separator too. */
static void append_frame(struct buffer *path, const char *text)
{
    size_t start = path->size;
    buffer_text(path, text);
    for (char *at = buffer_string(path) + start; (at = strchr(at, ';'));)
        *at = ':';
}

void folded_write(struct sink *sink, const struct call_tree *tree, folded_values *values,
                  const void *context)
{
    AUTO_BUFFER struct buffer path = {0};
    AUTO_FREE size_t *path_sizes = xcalloc(tree->nodes.count, sizeof(*path_sizes));
    for (size_t i = 1; i < tree->nodes.count && !sink->error; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        path.size = path_sizes[node->parent];
        const char *text = call_tree_label(tree, node)->text;
        if (path.size)
            buffer_u8(&path, ';');
        if (node->parent || strcmp(text, PROFILE_NO_THREAD) != 0)
            append_frame(&path, text);
        path_sizes[i] = path.size;

        if (node->self) {
            buffer_append(&sink->text, path.data, path.size);
            values(&sink->text, i, context);
            sink_drain(sink);
        }
    }
}

void folded_put_count(struct buffer *out, uint64_t count, unsigned decimals)
{
    buffer_format(out, " %0*" PRIu64, (int)decimals + 1, count);
    if (!decimals)
        return;

    uint8_t *fraction = buffer_reserve(out, 1) - decimals;
    memmove(fraction + 1, fraction, decimals);
    *fraction = '.';
    while (out->data[out->size] == '0')
        out->size--;
    out->size += out->data[out->size] != '.';
}

static void put_self(struct buffer *out, size_t node, const void *context)
{
    const struct call_tree *tree = context;
    folded_put_count(out, tree->nodes.items[node].self, tree->labels.profile->decimals);
    buffer_u8(out, '\n');
}

void format_folded(struct sink *sink, const struct selection *selection,
                   const struct format_options *options)
{
    (void)options;
    AUTO_CALL_TREE struct call_tree tree;
    call_tree_init(&tree, selection, &(struct call_tree_options){0});
    folded_write(sink, &tree, put_self, &tree);
}
