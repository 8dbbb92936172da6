/* Samples a target and shows it, on the screen or as plain tables. */
#pragma once

#include "cli/record_options.h"

struct top_options {
    struct record_options record;
    uint64_t interval_ns;
    uint64_t window_ns; /* 0 for the default, which depends on the output */
    size_t max_rows;    /* of a plain table; 0 for all */
    bool since_start;
    bool is_plain;
};

/* Sets `*status` to the exit status of a launched command. */
MUST_USE struct error *top_run(struct top_options *options, int *status);
