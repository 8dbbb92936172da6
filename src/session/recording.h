/* Runs a recording command from its options to its output: the command, the signals, the files. */
#pragma once

#include "cli/record_options.h"

/* Sets `*status` to a launched command's. */
MUST_USE struct error *recording_run(struct record_options *options, int *status);
