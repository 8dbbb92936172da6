/*
 * The start and the end of every recording command: the command that it launches, and the stop
 * signals. If memory runs out in between, hotwick flushes the recording, lets go of the target,
 * waits for the command and exits with status 1. A process has one lifetime.
 */
#pragma once

#include "capture/target/launch.h"
#include "session/destination.h"
#include "session/session.h"

#define LIFETIME_SAMPLING_NOTE "sampling in BPF, where every call still costs a probe: "

struct lifetime {
    const struct notices *notices;
    struct library library;
    struct launch launch; /* its pid is 0 unless the target is a command */
    int signal_fd;        /* for stop_signals_take(); set it to -1 beforehand */

    /* What to flush and to name if memory runs out. Each may be NULL, or all zeros for now. */
    struct session *session;
    const struct destination *destination;
};

/*
 * Forks the command, if there is one, and makes it the target; launch_release() lets it run. Call
 * this before any thread starts.
 */
MUST_USE struct error *lifetime_begin(struct lifetime *lifetime, struct session_settings *settings);
/* Waits for a released command, passing signals on to it, and returns its status. */
int lifetime_wait(struct lifetime *lifetime);
/*
 * Ends a run that may have failed, and takes `error`. With a command, that is printed at once, the
 * command is waited for, and `*status` is the error's or else the command's.
 */
MUST_USE struct error *lifetime_end(struct lifetime *lifetime, struct error *error, int *status);
void lifetime_deinit(struct lifetime *lifetime);
