/* What hotwick says when a recording is done: how good it is, and what to run next. */
#pragma once

#include "session/session.h"

/* `is_report` says that the output is one already. */
void summary_print(const struct session *session, bool is_report);
