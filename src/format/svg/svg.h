/* A flame graph whose colours, tooltips and legend come from the caller, as in a diff. */
#pragma once

#include "analysis/call_tree.h"
#include "format/sink.h"

struct svg_key {
    const char *classes;
    const char *name;
};

/* Both lists end in NULL. Classes and `css` are trusted; the rest is printable text. */
struct svg_overlay {
    const char *title;
    const char *summary;
    const char *const *remarks;
    const struct svg_key *legend;
    const char *css;
    /* Appends the figures for the tooltip of the node with this index, and returns its classes. */
    const char *(*describe)(const void *context, size_t node, struct buffer *figures);
    const void *context;
};

void svg_write_overlaid(struct sink *sink, const struct call_tree *tree,
                        const struct svg_overlay *overlay);
