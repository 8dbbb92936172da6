/* What begins and ends a recording command: the command that it launches, and the stop signals. */
#pragma once

#include "capture/target/launch.h"
#include "session/settings.h"

#define LIFETIME_SAMPLING_NOTE "sampling in BPF, where every call still costs a probe: "

struct lifetime {
    const struct notices *notices;
    struct library library;
    struct launch launch; /* its pid is 0 unless the target is a command */
    int signal_fd;        /* for stop_signals_take(); set it to -1 beforehand */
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
/* The command behind LAST_RESORT_ARGUMENT. */
MUST_USE struct error *lifetime_resume(int argc, char **argv, int *status);
void lifetime_deinit(struct lifetime *lifetime);
