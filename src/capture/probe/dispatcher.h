/*
 * The follower's main thread. It takes the preloaded library's questions and the reader's news of
 * processes, and queues each process's for a worker, in order. So no process of the target has to
 * wait for the thread that reads the rings.
 */
#pragma once

#include "capture/probe/member.h"

struct dispatcher;

/* `done_fd` is an eventfd. It is signalled whenever the dispatcher becomes idle. */
MUST_USE struct error *dispatcher_start(struct probing *probing, int done_fd,
                                        struct dispatcher **dispatcher);
/* Handles the news posted so far, counts all gaps, and closes the probes and `fds`. Takes NULL. */
void dispatcher_stop(struct dispatcher *dispatcher, int_vector *fds);

/* Queues the news, and takes over its reference to `object`. */
void dispatcher_post(struct dispatcher *dispatcher, const struct member_news *news);
/* Wakes the thread, to handle what was posted. */
void dispatcher_wake(struct dispatcher *dispatcher);
/* Whether any news is waiting or being worked on. */
bool dispatcher_is_busy(struct dispatcher *dispatcher);
