/*
 * A process that holds one descriptor for a command that runs as another user. That user may open
 * it as /proc/PID/fd/N, which hotwick's own descriptors do not allow. It ends when hotwick does.
 */
#pragma once

#include "capture/account.h"

/* All zeros is none. */
struct keeper {
    pid_t pid;
    int channel_fd;
    char proc_name[16]; /* its PID in /proc, which may belong to another pid namespace */
};

/* Call this before any thread starts. The descriptor keeps its number. */
MUST_USE struct error *keeper_start(struct keeper *keeper, const struct account *account, int fd);
void keeper_deinit(struct keeper *keeper);
