/* A diff by function, wherever it was called from and whether or not it was inlined. */
#pragma once

#include "analysis/diff/diff.h"

struct diff_function {
    struct label label;
    struct diff_amounts amounts;
    struct diff_change self;
    struct diff_change total;
};

struct diff_functions {
    /*
     * Significant changes of self come first, then those of total alone, then noise; in each group
     * the largest first.
     */
    VECTOR(struct diff_function) list;
    struct intern names;
};

void diff_functions_init(struct diff_functions *functions, const struct diff *diff);
void diff_functions_deinit(struct diff_functions *functions);
#define AUTO_DIFF_FUNCTIONS CLEANUP(diff_functions_deinit)

/*
 * Decides which labels are one function. Adds the functions, without figures, to `functions`, which
 * starts as all zeros. Returns each label's index among them, for the caller to free. A thread's
 * label gets that of "[no frames]".
 */
uint32_t *diff_functions_of_labels(struct diff_functions *functions, const struct labels *labels);

/* "new", "gone" or "". */
const char *diff_presence(const struct diff_amounts *amounts);
