#include "format/svg/picture.h"

enum {
    MAX_ZOOM_NODES = 200000, /* a tree with more loses its narrowest */
    SHADES = 4,
};

double svg_picture_share(const struct svg_picture *picture, uint64_t amount)
{
    uint64_t total = picture->tree.nodes.items[0].total;
    return total ? (double)amount / (double)total : 0;
}

bool svg_picture_shows(const struct svg_picture *picture, const struct call_node *node)
{
    return svg_picture_share(picture, node->total) * PAGE_WIDTH >= MIN_FRAME_WIDTH;
}

bool svg_picture_keeps(const struct svg_picture *picture, const struct call_node *node)
{
    return node->total >= picture->min_total || svg_picture_shows(picture, node);
}

void svg_picture_limit_nodes(struct svg_picture *picture)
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
        picture->left_out += !svg_picture_keeps(picture, node);
    picture->head_height += picture->left_out ? ROW_HEIGHT : 0;
}

unsigned svg_shade_of(const struct label *label)
{
    unsigned hash = 0;
    for (const char *at = label->text; *at; at++)
        hash = hash * 31 + (uint8_t)*at;
    return (hash ^ hash >> 7) % SHADES;
}
