#include "format/svg/data.h"

#include "format/json_text.h"

/* A JSON string inside XML. */
static void put_string(struct buffer *out, const char *text)
{
    AUTO_BUFFER struct buffer json = {0};
    json_text_string(&json, text);

    /* The outer quotes need no entities. */
    json.size--;
    buffer_u8(out, '"');
    text_markup(out, buffer_string(&json) + 1);
    buffer_u8(out, '"');
}

/* Most nodes are small and read alike, so they share their notes. */
static void put_notes(struct svg_picture *picture)
{
    struct buffer *out = &picture->sink->text;
    AUTO_INTERN struct intern notes = {0};
    AUTO_BUFFER struct buffer figures = {0};
    AUTO_BUFFER struct buffer note = {0};

    buffer_text(out, ",\n\"nodeNotes\":[");
    for (size_t i = 0; i < picture->tree.nodes.count; i++) {
        if (!svg_picture_keeps(picture, &picture->tree.nodes.items[i]))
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

static void put_nodes(struct svg_picture *picture)
{
    const struct call_node *nodes = picture->tree.nodes.items;
    size_t count = picture->tree.nodes.count;
    AUTO_FREE uint32_t *sizes = xcalloc(count, sizeof(*sizes)); /* of the subtrees that are kept */
    for (size_t i = count - 1; i; i--) {
        if (svg_picture_keeps(picture, &nodes[i]))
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

static void put_label(struct buffer *out, const struct label *label)
{
    put_string(out, label->text);
    buffer_u8(out, ',');
    put_string(out, label->module);
    buffer_format(out, ",\"%s s%u\"", label_kind_name(label->kind), svg_shade_of(label));

    AUTO_BUFFER struct buffer brief = {0};
    label_without_types(&brief, label);
    if (brief.size < strlen(label->text)) {
        buffer_u8(out, ',');
        put_string(out, buffer_string(&brief));
    }
    buffer_u8(out, ']');
}

void svg_data_write(struct svg_picture *picture)
{
    const struct call_tree *tree = &picture->tree;
    struct buffer *out = &picture->sink->text;
    buffer_format(out,
                  "<metadata id='data'>{\"layout\":{\"head\":%u,\"foot\":%d,\"row\":%d,"
                  "\"baseline\":%d,\"padding\":%d,\"cell\":%g,\"minWidth\":%g,\"minCells\":%d},"
                  "\"metric\":",
                  picture->head_height, FOOT_HEIGHT, ROW_HEIGHT, BASELINE, PADDING, CELL_WIDTH,
                  MIN_FRAME_WIDTH, MIN_LABEL_CELLS);
    put_string(out, picture->selection ? picture->selection->metric : "");
    if (picture->overlay)
        put_notes(picture);

    buffer_text(out, ",\"labels\":[");
    vector_for_each (label, &tree->labels.list) {
        buffer_text(out, label == tree->labels.list.items ? "\n[" : ",\n[");
        put_label(out, label);
        sink_drain(picture->sink);
    }

    buffer_text(out, "],\n\"nodes\":[");
    put_nodes(picture);
    buffer_text(out, "]}</metadata>\n");
}
