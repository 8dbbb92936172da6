/*
 * Runs `record` or `heap` from start to end: launches the command, samples, and writes the output.
 */
#pragma once

#include "session/session.h"

/* Is called once the output is in place. `is_report` says that it is a report, not a recording. */
typedef void recording_summarizer(const struct session *session, bool is_report);

/* Sets `*status` to the exit status of a launched command. */
MUST_USE struct error *recording_run(struct session_settings *settings,
                                     recording_summarizer *summarize, int *status);
