/* Two selections side by side: their call trees laid over each other, and what changed. */
#pragma once

#include "analysis/call_tree.h"
#include "analysis/diff/matcher.h"
#include "analysis/diff/noise.h"

struct diff_amounts {
    uint64_t self[DIFF_SIDES];
    uint64_t total[DIFF_SIDES];
};

/* Set the first three members and leave the rest zero. The profiles have been aligned. */
struct diff {
    const struct selection *selections[DIFF_SIDES];
    const char *names[DIFF_SIDES]; /* of the files; untrusted */
    bool absolute;                 /* amounts are compared, and not shares */

    struct diff_side sides[DIFF_SIDES];
    /*
     * The union of both trees. Its weights are the mean of the two sides', and serve only for
     * layout.
     */
    struct call_tree tree;
    VECTOR(struct diff_amounts) amounts; /* for each node */
};

struct diff_change {
    double amount; /* after minus before: a fraction of the whole, or in the metric if absolute */
    bool is_noise; /* also if nothing changed */
};

void diff_build(struct diff *diff);
void diff_deinit(struct diff *diff);
#define AUTO_DIFF CLEANUP(diff_deinit)

/*
 * The figure that is compared: the amount's share of its side's total, or the amount if absolute.
 */
double diff_measure(const struct diff *diff, enum diff_moment side, uint64_t amount);
struct diff_change diff_change_of(const struct diff *diff, const uint64_t amounts[DIFF_SIDES]);

/* The results of those two functions, formatted for display. */
struct short_text diff_measure_text(const struct diff *diff, enum diff_moment side,
                                    uint64_t amount);
struct short_text diff_change_text(const struct diff *diff, struct diff_change change);
/*
 * Printable lines for a report's head. The first describes one side; the second says what is
 * compared, and how the total changed.
 */
void diff_describe_side(const struct diff *diff, enum diff_moment side, struct buffer *out);
void diff_summary(const struct diff *diff, struct buffer *out);
