/* The options that choose which samples a report shows. */
#pragma once

#include "analysis/filter.h"
#include "cli/options.h"

/* --pid, --thread and the rest. Their group's target is a `struct filter`. */
extern const struct option_spec report_filter_options[];

/* Refuses terms that contradict each other. */
MUST_USE struct error *report_filters_check(const struct filter *filter);
