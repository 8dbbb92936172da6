/* A flame graph's dimensions, and which of its nodes are drawn or kept for its script. */
#pragma once

#include "analysis/heap_figures.h"
#include "format/svg/svg.h"

/* In pixels. The script takes those it needs from the JSON. */
enum {
    FOOT_HEIGHT = 16,
    ROW_HEIGHT = 18,
    BASELINE = 13,
    PADDING = 4,
    ASSUMED_WIDTH = 1200,
    PAGE_WIDTH = ASSUMED_WIDTH * 98 / 100,
    MIN_LABEL_CELLS = 3,
};
#define CELL_WIDTH 7.25
#define MIN_FRAME_WIDTH 0.5

struct svg_picture {
    struct sink *sink;
    const struct selection *selection; /* either this or the overlay is NULL */
    const struct svg_overlay *overlay;
    struct call_tree tree;
    struct heap_caveats caveats;
    unsigned head_height;
    uint64_t min_total; /* of a node that the script gets, unless it is visible */
    size_t left_out;
};

/* Chooses the lowest power of two that leaves few enough nodes, and makes room to say so. */
void svg_picture_limit_nodes(struct svg_picture *picture);

double svg_picture_share(const struct svg_picture *picture, uint64_t amount);
bool svg_picture_shows(const struct svg_picture *picture, const struct call_node *node);
bool svg_picture_keeps(const struct svg_picture *picture, const struct call_node *node);

/* A function has the same shade in every picture. */
unsigned svg_shade_of(const struct label *label);
