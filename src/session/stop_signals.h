/* Turns SIGINT, SIGTERM, SIGQUIT and SIGHUP into a request to finish the recording. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* From now on they only make `*fd` readable, and a failed write is an error, not a signal. */
MUST_USE struct error *stop_signals_open(int *fd);

/*
 * Reads the pending signals, and returns whether there were any. One that was sent to hotwick alone
 * is forwarded to the process `command`, unless that is 0.
 */
bool stop_signals_take(int fd, pid_t command);
/* Leaves a SIGTERM pending, which makes file_write_all() give up on a stalled reader. */
void stop_signals_hurry(void);
