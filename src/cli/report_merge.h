/* Loads several files as one profile. */
#pragma once

#include "analysis/selection.h"

/*
 * `paths` end in NULL. Different events or metrics are refused. If samples of the files differ in
 * weight and no metric was asked for, `options` gets one that adds up truly; the profile owns it.
 */
MUST_USE struct error *report_load_merged(struct profile *profile, char *const *paths,
                                          struct selection_options *options);
