/*
 * The follower's own thread. It takes the questions of the preloaded library and the reader's news,
 * and hands each process's to a worker, in order. So no process waits for the reader.
 */
#pragma once

#include "capture/probe/member.h"

struct dispatcher;

/* `done_fd`, an eventfd, is written to whenever the last work that is due has been done. */
MUST_USE struct error *dispatcher_start(struct probing *probing, int done_fd,
                                        struct dispatcher **dispatcher);
/* Finishes the news so far, counts all gaps, and closes `fds` with the probes. Takes NULL. */
void dispatcher_stop(struct dispatcher *dispatcher, int_vector *fds);

/* Takes over the news's object. */
void dispatcher_post(struct dispatcher *dispatcher, const struct member_news *news);
/* Has the thread take what was posted. */
void dispatcher_wake(struct dispatcher *dispatcher);
/* Whether any news is waiting or being worked on. */
bool dispatcher_is_busy(struct dispatcher *dispatcher);
