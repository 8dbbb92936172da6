/*
 * A process that holds the preloaded library and its board open, so that the programs of one user
 * can open them in /proc. It outlasts hotwick for those that are starting just then. It executes
 * the library's file, and so has nothing of hotwick's memory: see preload/entry.c.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct keeper {
    uid_t user;
    gid_t group;
    pid_t pid; /* 0 for none */
    int channel_fd;
};

/*
 * Forks the keeper, which waits. Set `user` and `group` first. The library's file may still be
 * written until keeper_release().
 */
MUST_USE struct error *keeper_fork(struct keeper *keeper, int library_fd, int board_fd);
/* Lets the keeper execute. Returns when its user can open the two files in /proc. */
MUST_USE struct error *keeper_release(struct keeper *keeper);
/* Kills the keeper. With `is_needed`, it is left to exit by itself a little later. */
void keeper_deinit(struct keeper *keeper, bool is_needed);
