/* A sum as the rows of a table: its functions, or the callers of one. */
#pragma once

#include "analysis/live/sum.h"

#define LABEL_RARE_CALLERS "[rare callers]"

struct live_row {
    struct label label; /* its strings are the sum's */
    struct live_share share;
};

typedef VECTOR(struct live_row) live_rows;

enum live_order {
    LIVE_BY_SELF,
    LIVE_BY_TOTAL,
    LIVE_BY_NAME,
    LIVE_ORDER_COUNT,
};

/*
 * With a `depth` of 0, appends a row for each function. Otherwise `path` is a function, its caller,
 * that one's caller and so on, and each row is a caller of the last of them. A row's figures are
 * the part of the first function's self and total that was reached through that caller. If the
 * first function recurses, only its outermost call counts, so that the rows add up.
 */
void live_rows_list(live_rows *rows, const struct live_sum *sum, const struct label *path,
                    size_t depth);
void live_rows_sort(live_rows *rows, enum live_order order);
bool live_labels_equal(const struct label *a, const struct label *b);
