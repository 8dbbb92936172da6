/* This run's copy of the library that a command is started with; see preload/. */
#pragma once

#include <pthread.h>

#include "capture/probe/keeper.h"
#include "capture/probe/plan.h"
#include "capture/stack/preload_frames.h"
#include "capture/target/account.h"
#include "preload/abi.h"

struct library_options {
    bool is_wanted;
    bool wraps_allocators; /* or else it only waits for probes */
    bool follows_children;
    uint64_t interval_bytes; /* one block is sampled in so many, on average; 0 for all */
};

/* All zeros is empty. */
struct library {
    struct library_options options;
    char *path; /* as mappings show it, which tells it from another hotwick's */
    struct object *object;
    int fd; /* it has no name on any disk */
    int board_fd;
    struct preload_board *board;
    struct probe_plan plan; /* its markers: attach them to `fd` with pid 0 */
    struct preload_frames frames;
    char **environment; /* "NAME=VALUE" entries to set for the command, and then NULL */

    pthread_mutex_t lock;
    VECTOR(struct keeper) keepers;
};

/* NULL if the program that execvp(command) runs will load the library, or else the reason. */
MUST_USE struct error *library_can_load(const char *command);
/* Whether a mapping with this path is the library of any hotwick. */
bool library_is_at(const char *path);
/* Whether an allocator's function of this name has a wrapper. */
bool library_wraps(const char *name);

/* `account`, unless NULL, is the command's. After a failure, the library is empty. */
MUST_USE struct error *library_prepare(struct library *library,
                                       const struct library_options *options,
                                       const struct account *account);
/*
 * Pass `may_run` if the command may still be running, so that programs which are starting just now
 * still get the library.
 */
void library_deinit(struct library *library, bool may_run);

/* The pid of a keeper with these ids, which is started if need be; or 0. Any thread may call it. */
pid_t library_keeper_for(struct library *library, uid_t user, gid_t group);
