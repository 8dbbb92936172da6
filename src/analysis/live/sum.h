/* One event's samples over a stretch of time, added up by name. It outlives their profiles. */
#pragma once

#include "analysis/labels.h"
#include "analysis/selection.h"

struct live_share {
    uint64_t self;
    uint64_t total;
};

struct live_node {
    struct live_share share;
    uint32_t label;
    uint32_t parent; /* a smaller index; node 0 is the root, and its children are threads */
};

struct live_counts {
    uint64_t weight; /* of the event's default metric */
    uint64_t samples;
    uint64_t truncated;
    uint64_t lost;   /* of any event */
    uint64_t cpu_ns; /* 0 unless "cpu" is among the events */
    uint64_t duration_ns;
};

struct live_sum {
    struct live_counts counts;
    struct labels labels;
    VECTOR(struct live_share) functions; /* for each label; a recursive call counts once */
    VECTOR(struct live_node) nodes;
    struct table children; /* (parent, label) → node */
};

void live_sum_init(struct live_sum *sum);
void live_sum_deinit(struct live_sum *sum);

/* Leaves `counts.cpu_ns` to the caller. Self amounts go to their owners, as in a report. */
void live_sum_add_selection(struct live_sum *sum, const struct selection *selection);
void live_sum_add(struct live_sum *sum, const struct live_sum *other);
/*
 * If there are more nodes or functions than its limit, drops the lightest until half the limit is
 * left. A function that stays keeps its figures, even if some of its stacks go.
 */
void live_sum_trim(struct live_sum *sum, size_t max_nodes, size_t max_functions);
