/* Loads several files as one profile. */
#pragma once

#include "analysis/selection.h"

/*
 * `paths` ends in NULL. Different events or metrics are refused. If the files' samples differ in
 * weight and no metric was asked for, `options` gets one that can be summed across them. The
 * profile owns that string.
 */
MUST_USE struct error *report_load_merged(struct profile *profile, char *const *paths,
                                          struct selection_options *options);
