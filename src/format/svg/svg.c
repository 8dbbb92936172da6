/*
 * A flame graph in one file. The frames that are wide enough to see are drawn here, so the picture
 * needs no script; web/flame_graph.js draws it anew from the tree, which follows as JSON.
 */
#include "format/svg/svg.h"

#include "format/format.h"
#include "format/svg/data.h"
#include "web/flame_graph.css.h"
#include "web/flame_graph.js.h"

/* In pixels, but for the title's width. */
enum {
    HEAD_HEIGHT = 108,
    LEGEND_Y = 70,
    REMARKS_Y = 92,
    SWATCH_SIZE = 10,
    TITLE_CELLS = 90,
};

static void put_fitted(struct buffer *out, const char *text, size_t cells)
{
    AUTO_BUFFER struct buffer fitted = {0};
    text_fit(&fitted, text, cells);
    text_markup(out, buffer_string(&fitted));
}

/* Returns where the next one goes. */
static double put_key(struct svg_picture *picture, double x, const char *classes, const char *name)
{
    buffer_format(&picture->sink->text,
                  "<g class='legend %s'><rect x='%.0f' y='%d' width='%d' height='%d'/>"
                  "<text x='%.0f' y='%d'>%s</text></g>\n",
                  classes, x, LEGEND_Y - SWATCH_SIZE + 1, SWATCH_SIZE, SWATCH_SIZE,
                  x + SWATCH_SIZE + PADDING, LEGEND_Y, name);
    return x + SWATCH_SIZE + (double)(strlen(name) + 3) * CELL_WIDTH;
}

static void put_remark(struct svg_picture *picture, size_t row, const char *text)
{
    struct buffer *out = &picture->sink->text;
    buffer_format(out, "<text class='remark' y='%zu'>", REMARKS_Y + row * ROW_HEIGHT);
    text_markup(out, text);
    buffer_text(out, "</text>\n");
}

static void put_omission(struct svg_picture *picture)
{
    double share =
        MIN(svg_picture_share(picture, picture->min_total), MIN_FRAME_WIDTH / PAGE_WIDTH);
    AUTO_FREE char *text =
        xformat("%s frames below %.2g%% each are left out, also of zoom and search; "
                "-f html has them all.",
                text_count(picture->left_out).text, 100 * share);
    put_remark(picture, (picture->head_height - HEAD_HEIGHT) / ROW_HEIGHT - 1, text);
}

static void put_legend(struct svg_picture *picture)
{
    bool is_used[LABEL_KIND_COUNT] = {0};
    vector_for_each (node, &picture->tree.nodes)
        is_used[call_tree_label(&picture->tree, node)->kind] |= node->total > 0;

    double x = 0;
    for (enum label_kind kind = 0; kind < LABEL_KIND_COUNT; kind++) {
        if (is_used[kind])
            x = put_key(picture, x, label_kind_name(kind), label_kind_name(kind));
    }
}

static void put_heap_remarks(struct svg_picture *picture)
{
    AUTO_BUFFER struct buffer total = {0};
    heap_put_total(&total, picture->selection);
    for (size_t i = 0; i <= picture->caveats.count; i++)
        put_remark(picture, i, i ? picture->caveats.items[i - 1] : buffer_string(&total));
}

static void put_opening(struct svg_picture *picture, const char *title, const char *summary,
                        const char *details)
{
    uint32_t depth = 0;
    vector_for_each (node, &picture->tree.nodes) {
        if (svg_picture_shows(picture, node))
            depth = MAX(depth, node->depth);
    }

    struct buffer *out = &picture->sink->text;

    buffer_format(out,
                  "<?xml version='1.0' encoding='UTF-8'?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\">\n<title>",
                  ASSUMED_WIDTH, picture->head_height + (depth + 1) * ROW_HEIGHT + FOOT_HEIGHT);
    text_markup(out, title);
    buffer_format(out, "</title>\n<style><![CDATA[\n%s%s]]></style>\n", flame_graph_css,
                  picture->overlay ? picture->overlay->css : "");
    buffer_text(out, "<rect id='paper' width='100%' height='100%'/>\n"
                     "<svg id='page' x='1%' width='98%'>\n<text id='heading' y='28'>");
    put_fitted(out, title, TITLE_CELLS);
    buffer_text(out, "</text>\n<text id='summary' y='48'>");
    text_markup(out, summary);
    buffer_format(out, "</text>\n<text id='details' y='%u'>%s</text>\n", picture->head_height - 10,
                  details);
}

static void put_head(struct svg_picture *picture)
{
    AUTO_BUFFER struct buffer title = {0};
    AUTO_BUFFER struct buffer summary = {0};
    selection_title(picture->selection, &title);
    selection_summary(picture->selection, &summary);
    buffer_text(&summary, picture->selection->filter ? "; " : "");
    selection_filter_summary(picture->selection, &summary);

    put_opening(picture, buffer_string(&title), buffer_string(&summary),
                picture->selection->total ? "" : selection_empty_reason(picture->selection));
    put_legend(picture);
    if (picture->selection->is_heap)
        put_heap_remarks(picture);
}

static void open_overlaid_frame(struct svg_picture *picture, const struct call_node *node)
{
    struct buffer *out = &picture->sink->text;
    AUTO_BUFFER struct buffer figures = {0};
    const char *classes = picture->overlay->describe(picture->overlay->context,
                                                     node - picture->tree.nodes.items, &figures);
    buffer_format(out, "<g class='%s'><title>", classes);
    text_markup(out, call_tree_label(&picture->tree, node)->text);
    buffer_text(out, " (");
    text_markup(out, buffer_string(&figures));
}

static void put_frame(struct svg_picture *picture, const struct call_node *node, uint64_t start)
{
    struct buffer *out = &picture->sink->text;
    const struct label *label = call_tree_label(&picture->tree, node);
    double left = 100 * svg_picture_share(picture, start);
    double share = svg_picture_share(picture, node->total);
    unsigned y = picture->head_height + node->depth * ROW_HEIGHT;

    if (picture->overlay) {
        open_overlaid_frame(picture, node);
    } else {
        buffer_format(out, "<g class='%s s%u'><title>", label_kind_name(label->kind),
                      svg_shade_of(label));
        text_markup(out, label->text);
        buffer_format(out, " (%s ", text_count(node->total).text);
        text_markup(out, picture->selection->metric);
        buffer_format(out, ", %.2f%%", 100 * share);
    }
    buffer_format(out, ")</title><rect x='%.3f%%' y='%u' width='%.3f%%' height='%d'/>", left, y,
                  100 * share, ROW_HEIGHT);

    double cells = (share * PAGE_WIDTH - 2 * PADDING) / CELL_WIDTH;
    if (cells >= MIN_LABEL_CELLS) {
        buffer_format(out, "<text x='%.3f%%' dx='%d' y='%u'>", left, PADDING, y + BASELINE);
        AUTO_BUFFER struct buffer fitted = {0};
        label_fit(&fitted, label, (size_t)cells);
        text_markup(out, buffer_string(&fitted));
        buffer_text(out, "</text>");
    }
    buffer_text(out, "</g>\n");
    sink_drain(picture->sink);
}

static void put_frames(struct svg_picture *picture)
{
    const struct call_tree *tree = &picture->tree;
    AUTO_VECTOR VECTOR(uint64_t) next_starts = {0}; /* for each depth */
    vector_push(&next_starts, 0);

    buffer_text(&picture->sink->text, "<g id='frames'>\n");
    for (size_t i = 0; i < tree->nodes.count;) {
        const struct call_node *node = &tree->nodes.items[i];
        uint64_t start = next_starts.items[node->depth];
        next_starts.items[node->depth] += node->total;
        next_starts.count = node->depth + 1;
        vector_push(&next_starts, start);

        if (svg_picture_shows(picture, node))
            put_frame(picture, node, start);
        i += svg_picture_shows(picture, node) ? 1 : node->size;
    }
    buffer_text(&picture->sink->text, "</g>\n</svg>\n");
}

static void put_body(struct svg_picture *picture)
{
    if (picture->left_out)
        put_omission(picture);
    put_frames(picture);
    if (picture->tree.nodes.items[0].total) {
        svg_data_write(picture);
        buffer_format(&picture->sink->text, "<script><![CDATA[\n%s]]></script>\n", flame_graph_js);
    }
    buffer_text(&picture->sink->text, "</svg>\n");
}

void svg_write_overlaid(struct sink *sink, const struct call_tree *tree,
                        const struct svg_overlay *overlay)
{
    struct svg_picture picture = {
        .sink = sink, .overlay = overlay, .tree = *tree, .head_height = HEAD_HEIGHT};
    for (size_t i = 0; overlay->remarks[i]; i++)
        picture.head_height += ROW_HEIGHT;
    svg_picture_limit_nodes(&picture);

    put_opening(&picture, overlay->title, overlay->summary, "");
    double x = 0;
    for (const struct svg_key *key = overlay->legend; key->name; key++)
        x = put_key(&picture, x, key->classes, key->name);
    for (size_t i = 0; overlay->remarks[i]; i++)
        put_remark(&picture, i, overlay->remarks[i]);
    put_body(&picture);
}

void format_svg(struct sink *sink, const struct selection *selection,
                const struct format_options *options)
{
    (void)options;
    struct svg_picture picture = {.sink = sink, .selection = selection, .head_height = HEAD_HEIGHT};
    picture.caveats = heap_caveats_of(selection->profile, selection);
    if (selection->is_heap)
        picture.head_height += (1 + picture.caveats.count) * ROW_HEIGHT;
    call_tree_init(&picture.tree, selection, &(struct call_tree_options){0});
    svg_picture_limit_nodes(&picture);

    put_head(&picture);
    put_body(&picture);
    call_tree_deinit(&picture.tree);
}
