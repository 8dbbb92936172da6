/* Runs a recording command from its options to its output: the command, the signals, the files. */
#pragma once

#include "cli/output_file.h"
#include "cli/record_options.h"

/* Sets `*status` to a launched command's. */
MUST_USE struct error *recording_run(struct record_options *options, int *status);

/* Reads a finished recording back, and writes the report. The caller commits. */
MUST_USE struct error *recording_write_report(const struct output_file *recording,
                                              const struct output_file *report,
                                              struct warnings *warnings);
