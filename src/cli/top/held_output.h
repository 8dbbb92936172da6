/*
 * A pipe that replaces stdout or stderr, so that what is written there does not garble the screen.
 */
#pragma once

#include "base/file.h"

/* All zeros is one that was never opened, on which every call does nothing. */
struct held_output {
    bool is_open;
    int read_fd; /* -1 once every writer has gone */
    int write_fd;
    int destination_fd;
    int heir_fd; /* the heir waits until this is closed; or -1 */
    pid_t heir;
    bool is_holding; /* otherwise what comes is passed on at once */
    struct buffer held;
    uint64_t dropped_bytes; /* the oldest go when too much is held */
    struct buffer last_line;
};

/* What goes to a terminal is held until held_output_release(). */
MUST_USE struct error *held_output_open(struct held_output *output, int destination_fd);
void held_output_deinit(struct held_output *output);

/* Reads what has come, without waiting. */
void held_output_collect(struct held_output *output);
/* The latest line that is not blank, or "". */
const char *held_output_last_line(struct held_output *output);
/* Writes what was held, and holds no more. */
void held_output_release(struct held_output *output);
/*
 * Forks the heir: a process that takes over the reading when hotwick hands over or is killed. It
 * forwards the output until the last writer has gone, so that none gets SIGPIPE. Call it before
 * there are threads.
 */
MUST_USE struct error *held_output_appoint_heir(struct held_output *output);
/* Hands the pipe to the heir. Returns a descriptor that is readable once that has ended, or -1. */
int held_output_hand_over(struct held_output *output);
