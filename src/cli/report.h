/* What the commands share of `report`: writing a recording in some format. */
#pragma once

#include "cli/report_input.h"
#include "format/format.h"
#include "session/destination.h"

#define DEFAULT_RECORDING "hotwick" RECORDING_SUFFIX

/* Warns if `path` ends in a suffix that is no format's, such as .png, and will get `contents`. */
void report_warn_of_suffix(const char *path, const char *contents);
/*
 * Writes the format that the output's name implies, or else `top`. The caller commits. The profile
 * cannot be saved afterwards.
 */
MUST_USE struct error *report_write_implied(struct profile *profile,
                                            const struct output_file *output);
