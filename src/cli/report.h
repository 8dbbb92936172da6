/* What the commands share of `report`: writing a recording in some format. */
#pragma once

#include "cli/report_input.h"
#include "format/format.h"
#include "session/output_file.h"

#define RECORDING_SUFFIX ".hwk"
#define DEFAULT_RECORDING "hotwick" RECORDING_SUFFIX

/* NULL if the name implies none. */
const struct format *report_implied_format(const char *path);
/* Whether `path` asks for a report (.svg, .folded) rather than for a recording. */
bool report_is_implied(const char *path);
/* Warns if a name that implies no format, such as x.png, promises other `contents` than it gets. */
void report_warn_of_suffix(const char *path, const char *contents);
/*
 * Writes the format that the output's name implies, or else `top`. The caller commits. The profile
 * cannot be saved afterwards.
 */
MUST_USE struct error *report_write_implied(struct profile *profile,
                                            const struct output_file *output);
