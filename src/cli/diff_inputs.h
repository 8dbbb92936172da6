/* Loads the two profiles of a diff, and makes them comparable. */
#pragma once

#include "analysis/diff/matcher.h"
#include "cli/report_input.h"

struct diff_inputs {
    const char *names[DIFF_SIDES]; /* for messages */
    struct profile profiles[DIFF_SIDES];
    struct selection selections[DIFF_SIDES];
};

/*
 * Refuses different events or metrics, and prints warnings. With `for_amounts`, the default metric
 * is one that does not depend on the sampling rate. Needs the deinit even after a failure.
 */
MUST_USE struct error *diff_inputs_init(struct diff_inputs *inputs, char *const paths[DIFF_SIDES],
                                        const struct report_input *input, bool for_amounts);
void diff_inputs_deinit(struct diff_inputs *inputs);
