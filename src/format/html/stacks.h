/* The page's labels, sites and nodes (see columns.h), from one profile or from both of a diff. */
#pragma once

#include "analysis/owners.h"
#include "format/html/columns.h"
#include "format/html/json.h"

struct html_site_span {
    uint32_t first;
    uint32_t count;
};

struct html_node {
    uint32_t parent;
    uint32_t label;
};

struct html_stacks {
    bool is_diff;
    struct html_columns *columns;
    struct labels labels;
    struct intern files;
    struct intern sites;
    struct table children; /* (parent, site) → node */
    VECTOR(uint32_t) site_labels;
    VECTOR(struct html_node) tree; /* without the root */
    uint32_t truncated_site;

    /* Of the current profile. */
    uint32_t *nodes[2];            /* for each stack, complete and truncated; 0 if not placed */
    struct html_site_span *frames; /* for each frame, its part of `frame_sites` */
    VECTOR(uint32_t) frame_sites;
    VECTOR(uint32_t) path;
};

void html_stacks_init(struct html_stacks *stacks, struct html_columns *columns, bool is_diff);
void html_stacks_deinit(struct html_stacks *stacks);

/* Makes later calls of html_stacks_node() refer to this selection's profile. */
void html_stacks_turn_to(struct html_stacks *stacks, const struct selection *selection);
uint32_t html_stacks_node(struct html_stacks *stacks, uint32_t stack, bool is_truncated);

/* Fills COLUMN_NODE_PASSES, once all nodes are there. `rules` has a bit for each that is needed. */
void html_stacks_mark_owners(const struct html_stacks *stacks, unsigned rules);
/* Sets "labels", "languages" and "files". */
void html_stacks_describe(const struct html_stacks *stacks, json_t *page);
