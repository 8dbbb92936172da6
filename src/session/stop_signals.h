/* SIGINT, SIGTERM and their kin end a recording in good order, not the process. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* From now on they only make `*fd` readable, and a failed write is an error, not a signal. */
MUST_USE struct error *stop_signals_open(int *fd);

/*
 * Whether one has come. One that was sent to hotwick alone is passed on to `command`, unless that
 * is 0: it was meant for what hotwick stands in for.
 */
bool stop_signals_take(int fd, pid_t command);
/* After one was taken: leaves another pending, for which file_write_all() waits only so long. */
void stop_signals_hurry(void);
