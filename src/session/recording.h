/* Runs a recording command from its settings to its output: the command, the signals, the files. */
#pragma once

#include "session/session.h"

/* Is called once the output is in place. `is_report` says that it is a report, not a recording. */
typedef void recording_summarizer(const struct session *session, bool is_report);

/* Sets `*status` to a launched command's. */
MUST_USE struct error *recording_run(struct session_settings *settings,
                                     recording_summarizer *summarize, int *status);
