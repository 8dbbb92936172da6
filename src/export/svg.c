/*
 * A flame graph in one file. The frames that are wide enough to see are drawn here, so the picture
 * needs no script; web/flame_graph.js draws it anew from the tree, which follows as JSON.
 */
#include "export/svg.h"

#include "export/export.h"
#include "export/heap_figures.h"
#include "export/json_text.h"
#include "web/flame_graph.css.h"
#include "web/flame_graph.js.h"

/* In pixels. The script takes those it needs from the JSON. */
enum {
    HEAD_HEIGHT = 108,
    FOOT_HEIGHT = 16,
    ROW_HEIGHT = 18,
    BASELINE = 13,
    PADDING = 4,
    LEGEND_Y = 70,
    REMARKS_Y = 92,
    SWATCH_SIZE = 10,
    ASSUMED_WIDTH = 1200,
    PAGE_WIDTH = ASSUMED_WIDTH * 98 / 100,
    TITLE_CELLS = 90,
    MIN_LABEL_CELLS = 3,
    SHADES = 4,
};
enum {
    MAX_ZOOM_NODES = 200000 /* a tree with more loses its narrowest */
};
#define CELL_WIDTH 7.25
#define MIN_FRAME_WIDTH 0.5

struct picture {
    struct sink *sink;
    const struct view *view; /* either this or the overlay is NULL */
    const struct svg_overlay *overlay;
    struct call_tree tree;
    struct heap_caveats caveats;
    unsigned head_height;
    uint64_t min_total; /* of a node that the script gets, unless it is visible */
    size_t left_out;
};

static double share_of(const struct picture *picture, uint64_t amount)
{
    uint64_t total = picture->tree.nodes.items[0].total;
    return total ? (double)amount / (double)total : 0;
}

static bool is_visible(const struct picture *picture, const struct call_node *node)
{
    return share_of(picture, node->total) * PAGE_WIDTH >= MIN_FRAME_WIDTH;
}

static bool is_kept(const struct picture *picture, const struct call_node *node)
{
    return node->total >= picture->min_total || is_visible(picture, node);
}

/* Chooses the lowest power of two that leaves few enough nodes, and makes room to say so. */
static void limit_nodes(struct picture *picture)
{
    enum {
        TOP_BIT = 63
    };
    if (picture->tree.nodes.count <= MAX_ZOOM_NODES)
        return;

    size_t counts[TOP_BIT + 1] = {0};
    vector_for_each (node, &picture->tree.nodes)
        counts[TOP_BIT - __builtin_clzll(node->total | 1)]++;
    unsigned bit = TOP_BIT;
    for (size_t kept = counts[bit]; bit && kept + counts[bit - 1] <= MAX_ZOOM_NODES;)
        kept += counts[--bit];
    picture->min_total = UINT64_C(1) << bit;

    vector_for_each (node, &picture->tree.nodes)
        picture->left_out += !is_kept(picture, node);
    picture->head_height += picture->left_out ? ROW_HEIGHT : 0;
}

/* A function has the same shade in every picture. */
static unsigned shade_of(const struct label *label)
{
    unsigned hash = 0;
    for (const char *at = label->text; *at; at++)
        hash = hash * 31 + (uint8_t)*at;
    return (hash ^ hash >> 7) % SHADES;
}

static void put_fitted(struct buffer *out, const char *text, size_t cells)
{
    AUTO_BUFFER struct buffer fitted = {0};
    text_fit(&fitted, text, cells);
    text_markup(out, buffer_string(&fitted));
}

/* Returns where the next one goes. */
static double put_key(struct picture *picture, double x, const char *classes, const char *name)
{
    buffer_format(&picture->sink->text,
                  "<g class='legend %s'><rect x='%.0f' y='%d' width='%d' height='%d'/>"
                  "<text x='%.0f' y='%d'>%s</text></g>\n",
                  classes, x, LEGEND_Y - SWATCH_SIZE + 1, SWATCH_SIZE, SWATCH_SIZE,
                  x + SWATCH_SIZE + PADDING, LEGEND_Y, name);
    return x + SWATCH_SIZE + (double)(strlen(name) + 3) * CELL_WIDTH;
}

static void put_remark(struct picture *picture, size_t row, const char *text)
{
    struct buffer *out = &picture->sink->text;
    buffer_format(out, "<text class='remark' y='%zu'>", REMARKS_Y + row * ROW_HEIGHT);
    text_markup(out, text);
    buffer_text(out, "</text>\n");
}

static void put_omission(struct picture *picture)
{
    double share = MIN(share_of(picture, picture->min_total), MIN_FRAME_WIDTH / PAGE_WIDTH);
    AUTO_FREE char *text =
        xformat("%s frames below %.2g%% each are left out, also of zoom and search; "
                "-f html has them all.",
                text_count(picture->left_out).text, 100 * share);
    put_remark(picture, (picture->head_height - HEAD_HEIGHT) / ROW_HEIGHT - 1, text);
}

static void put_legend(struct picture *picture)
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

static void put_heap_remarks(struct picture *picture)
{
    AUTO_BUFFER struct buffer total = {0};
    heap_put_total(&total, picture->view);
    for (size_t i = 0; i <= picture->caveats.count; i++)
        put_remark(picture, i, i ? picture->caveats.items[i - 1] : buffer_string(&total));
}

static void put_opening(struct picture *picture, const char *title, const char *summary,
                        const char *details)
{
    uint32_t depth = 0;
    vector_for_each (node, &picture->tree.nodes) {
        if (is_visible(picture, node))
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

static void put_head(struct picture *picture)
{
    AUTO_BUFFER struct buffer title = {0};
    AUTO_BUFFER struct buffer summary = {0};
    view_title(picture->view, &title);
    view_summary(picture->view, &summary);
    buffer_text(&summary, picture->view->filter ? "; " : "");
    view_filter_summary(picture->view, &summary);

    put_opening(picture, buffer_string(&title), buffer_string(&summary),
                picture->view->total ? "" : view_empty_reason(picture->view));
    put_legend(picture);
    if (picture->view->is_heap)
        put_heap_remarks(picture);
}

static void open_overlaid_frame(struct picture *picture, const struct call_node *node)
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

static void put_frame(struct picture *picture, const struct call_node *node, uint64_t start)
{
    struct buffer *out = &picture->sink->text;
    const struct label *label = call_tree_label(&picture->tree, node);
    double left = 100 * share_of(picture, start);
    double share = share_of(picture, node->total);
    unsigned y = picture->head_height + node->depth * ROW_HEIGHT;

    if (picture->overlay) {
        open_overlaid_frame(picture, node);
    } else {
        buffer_format(out, "<g class='%s s%u'><title>", label_kind_name(label->kind),
                      shade_of(label));
        text_markup(out, label->text);
        buffer_format(out, " (%s ", text_count(node->total).text);
        text_markup(out, picture->view->metric);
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

static void put_frames(struct picture *picture)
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

        if (is_visible(picture, node))
            put_frame(picture, node, start);
        i += is_visible(picture, node) ? 1 : node->size;
    }
    buffer_text(&picture->sink->text, "</g>\n</svg>\n");
}

/* A JSON string inside XML. */
static void put_string(struct buffer *out, const char *text)
{
    AUTO_BUFFER struct buffer printable = {0};
    AUTO_BUFFER struct buffer escaped = {0};
    text_printable(&printable, text);
    for (const char *at = buffer_string(&printable); *at; at++) {
        if (*at == '"' || *at == '\\')
            buffer_u8(&escaped, '\\');
        buffer_u8(&escaped, *at);
    }
    buffer_u8(out, '"');
    text_markup(out, buffer_string(&escaped));
    buffer_u8(out, '"');
}

/* Most nodes are small and read alike, so they share their notes. */
static void put_notes(struct picture *picture)
{
    struct buffer *out = &picture->sink->text;
    AUTO_INTERN struct intern notes = {0};
    AUTO_BUFFER struct buffer figures = {0};
    AUTO_BUFFER struct buffer note = {0};

    buffer_text(out, ",\n\"nodeNotes\":[");
    for (size_t i = 0; i < picture->tree.nodes.count; i++) {
        if (!is_kept(picture, &picture->tree.nodes.items[i]))
            continue;
        figures.size = note.size = 0;
        const char *classes = picture->overlay->describe(picture->overlay->context, i, &figures);
        buffer_format(&note, "\"%s\",", classes);
        put_string(&note, buffer_string(&figures));
        buffer_format(out, "%s%u", i ? "," : "", intern_add(&notes, note.data, note.size));
        sink_drain(picture->sink);
    }

    buffer_text(out, "],\"notes\":[");
    for (size_t i = 0; i < intern_count(&notes); i++)
        buffer_format(out, "%s\n[%s]", i ? "," : "", intern_string(&notes, i));
    buffer_u8(out, ']');
}

static void put_nodes(struct picture *picture)
{
    const struct call_node *nodes = picture->tree.nodes.items;
    size_t count = picture->tree.nodes.count;
    AUTO_FREE uint32_t *sizes = xcalloc(count, sizeof(*sizes)); /* of the subtrees that are kept */
    for (size_t i = count - 1; i; i--) {
        if (is_kept(picture, &nodes[i]))
            sizes[nodes[i].parent] += ++sizes[i];
    }
    sizes[0]++;

    struct buffer *out = &picture->sink->text;
    for (size_t i = 0; i < count; i++) {
        if (!sizes[i])
            continue;
        const uint64_t numbers[] = {nodes[i].label, sizes[i], nodes[i].total};
        for (size_t field = 0; field < ARRAY_SIZE(numbers); field++) {
            json_text_comma(out, i + field);
            json_text_number(out, numbers[field]);
        }
        sink_drain(picture->sink);
    }
}

static void put_data(struct picture *picture)
{
    const struct call_tree *tree = &picture->tree;
    struct buffer *out = &picture->sink->text;
    buffer_format(out,
                  "<metadata id='data'>{\"layout\":{\"head\":%u,\"foot\":%d,\"row\":%d,"
                  "\"baseline\":%d,\"padding\":%d,\"cell\":%g,\"minWidth\":%g,\"minCells\":%d},"
                  "\"metric\":",
                  picture->head_height, FOOT_HEIGHT, ROW_HEIGHT, BASELINE, PADDING, CELL_WIDTH,
                  MIN_FRAME_WIDTH, MIN_LABEL_CELLS);
    put_string(out, picture->view ? picture->view->metric : "");
    if (picture->overlay)
        put_notes(picture);

    buffer_text(out, ",\"labels\":[");
    vector_for_each (label, &tree->labels.list) {
        buffer_text(out, label == tree->labels.list.items ? "\n[" : ",\n[");
        put_string(out, label->text);
        buffer_u8(out, ',');
        put_string(out, label->module);
        buffer_format(out, ",\"%s s%u\"]", label_kind_name(label->kind), shade_of(label));
        sink_drain(picture->sink);
    }

    buffer_text(out, "],\n\"nodes\":[");
    put_nodes(picture);
    buffer_text(out, "]}</metadata>\n");
}

static void put_body(struct picture *picture)
{
    if (picture->left_out)
        put_omission(picture);
    put_frames(picture);
    if (picture->tree.nodes.items[0].total) {
        put_data(picture);
        buffer_format(&picture->sink->text, "<script><![CDATA[\n%s]]></script>\n", flame_graph_js);
    }
    buffer_text(&picture->sink->text, "</svg>\n");
}

void svg_write_overlaid(struct sink *sink, const struct call_tree *tree,
                        const struct svg_overlay *overlay)
{
    struct picture picture = {
        .sink = sink, .overlay = overlay, .tree = *tree, .head_height = HEAD_HEIGHT};
    for (size_t i = 0; overlay->remarks[i]; i++)
        picture.head_height += ROW_HEIGHT;
    limit_nodes(&picture);

    put_opening(&picture, overlay->title, overlay->summary, "");
    double x = 0;
    for (const struct svg_key *key = overlay->legend; key->name; key++)
        x = put_key(&picture, x, key->classes, key->name);
    for (size_t i = 0; overlay->remarks[i]; i++)
        put_remark(&picture, i, overlay->remarks[i]);
    put_body(&picture);
}

void export_svg(struct sink *sink, const struct view *view, const struct export_options *options)
{
    (void)options;
    struct picture picture = {.sink = sink, .view = view, .head_height = HEAD_HEIGHT};
    picture.caveats = heap_caveats_of(view->profile, view);
    if (view->is_heap)
        picture.head_height += (1 + picture.caveats.count) * ROW_HEIGHT;
    call_tree_init(&picture.tree, view, &(struct call_tree_options){0});
    limit_nodes(&picture);

    put_head(&picture);
    put_body(&picture);
    call_tree_deinit(&picture.tree);
}
