/* Passes the library on to the program that an exec or a spawn starts. All calls keep errno. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "preload/abi.h"
#include "preload/environment.h"
#include "preload/scratch.h"

enum handover_way {
    HANDOVER_NONE, /* hotwick has not answered, or there is no such program: just make the call */
    HANDOVER_LIBRARY,
    HANDOVER_ALONE, /* the program will not load the library */
};

struct handover {
    enum handover_way way;
    char keeper[ENVIRONMENT_PATH_SIZE]; /* /proc/PID/fd/N of the library, or "" */
    struct scratch program;             /* the path of a script's interpreter, or else the file's */
    bool surely_starts;                 /* as program_surely_starts() says */
};

/* Frees `program`, which an exec must not leave behind in the parent of a vfork. */
void handover_deinit(struct handover *handover);
#define AUTO_HANDOVER __attribute__((cleanup(handover_deinit)))

/*
 * Asks hotwick, and decides how to start the program at `command` (looked for in PATH if
 * `searches`) with the environment `entries`. `question` is PRELOAD_WILL_EXEC or
 * PRELOAD_WILL_SPAWN.
 */
void handover_plan(struct handover *handover, enum preload_question question, const char *command,
                   bool searches, char *const *entries);

/*
 * Opens the library and the board for the next program to inherit, and gives the name under which
 * that loads it. Returns the first descriptor, or -1.
 */
int handover_open(const struct handover *handover, char name[ENVIRONMENT_PATH_SIZE]);
void handover_close(int fd);
/* For HANDOVER_ALONE: waits until hotwick has attached the uprobes that the program will need. */
void handover_announce_alone(const struct handover *handover);

/* At start-up: maps the board that came with the library `name`. True if a keeper lent both. */
bool handover_receive(const char *name);

/* The path in /proc of `fd`, or of `relative` below it; false if it is too long. */
bool handover_fd_path(int fd, const char *relative, char *path, size_t size);
