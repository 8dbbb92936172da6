/* `diff --fail-above`. docs/guide/compare-profiles.md states the rule. */
#pragma once

#include "analysis/diff/diff.h"

enum {
    STATUS_REGRESSION = 3
};

/* Prints its verdict, and sets `*status` if something grew. A side without samples is an error. */
MUST_USE struct error *diff_gate(const struct diff *diff, double limit_percent, int *status);
