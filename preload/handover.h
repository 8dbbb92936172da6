/* How the next program gets the library's file, if it can have it. All calls keep errno. */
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
    char keeper[ENVIRONMENT_PATH_SIZE]; /* its path of the library; "" if none can be reached */
    struct scratch program;             /* the path of a script's interpreter, or else the file's */
    bool surely_starts;                 /* as program_surely_starts() says */
};

/* Frees `program`, which an exec must not leave behind in the parent of a vfork. */
void handover_deinit(struct handover *handover);
#define AUTO_HANDOVER __attribute__((cleanup(handover_deinit)))

/*
 * For the program at `command` (looked for in PATH if `searches`), which will run with `entries`.
 * The question is PRELOAD_WILL_EXEC or PRELOAD_WILL_SPAWN.
 */
void handover_plan(struct handover *handover, enum preload_question question, const char *command,
                   bool searches, char *const *entries);

/*
 * Opens the library and the board for the next program to inherit, and gives the name under which
 * that loads it. Returns the first descriptor, or -1.
 */
int handover_open(const struct handover *handover, char name[ENVIRONMENT_PATH_SIZE]);
void handover_close(int fd);
/* Waits until the process has the probes that the program will need. */
void handover_announce_alone(const struct handover *handover);

/* Takes over what came with the library of this name. Returns whether that was a keeper's path. */
bool handover_receive(const char *name);

/* The path in /proc of `fd`, or of `relative` below it; false if it is too long. */
bool handover_fd_path(int fd, const char *relative, char *path, size_t size);
