/*
 * The recent past of a target, for --before: a ring of slices of CPU samples at a low rate, bounded
 * by time and by bytes. A thread of its own fills it, so that naming a slice never delays a burst.
 */
#pragma once

#include "session/session.h"
#include "session/watch/settings.h"

struct history;

/* Starts sampling. A command must not have been released yet. */
MUST_USE struct error *history_open(const struct watch_settings *settings,
                                    struct history **history);
void history_free(struct history *history);

/* The error that stopped sampling, once. NULL while it runs, and after the target's normal end. */
MUST_USE struct error *history_take_error(struct history *history);

/* Call it as a burst begins. Nothing expires until history_copy(). Returns the length in ns. */
uint64_t history_hold(struct history *history);
/* Whether history_copy() would not have to wait. If it would, the missing slice is asked for. */
bool history_is_ready(struct history *history, const struct session *session);
/* Adds the samples from before the session's first moment to its profile. */
void history_copy(struct history *history, struct session *session);
/* Ends a hold without a copy. */
void history_release(struct history *history);
