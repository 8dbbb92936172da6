/*
 * Collects what went wrong without stopping the work, for src/cli to print and for the recording to
 * keep. Safe to use from any thread. A repeated message is kept once. Past a limit, one last
 * message says that there were more.
 */
#pragma once

#include <pthread.h>

#include "base/error.h"
#include "base/intern.h"

struct warnings {
    pthread_mutex_t lock;
    struct intern messages;
    size_t taken;
};

void warnings_init(struct warnings *warnings);
void warnings_deinit(struct warnings *warnings);

void warnings_add(struct warnings *warnings, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds the error's message and frees the error. NULL adds nothing. */
void warnings_add_error(struct warnings *warnings, struct error *error);
/* The oldest message not taken yet, or NULL. It lives until warnings_make_room(). */
const char *warnings_take(struct warnings *warnings);
/* If the list is full and every message was taken, empties it to make room for new ones. */
void warnings_make_room(struct warnings *warnings);
