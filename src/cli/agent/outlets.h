/* Pushes the agent's slices to its profile stores. Encoding and sending happen on other threads. */
#pragma once

#include "base/pool.h"
#include "cli/agent/options.h"
#include "push/sender.h"

/* All zeros is closed. */
struct outlets {
    const struct agent_options *options;
    struct curl_library curl;
    VECTOR(struct sender *) senders; /* one for each of the options' stores */
    struct pool *encoder;
    size_t unencoded_slices;

    /* The metrics server reads these. */
    _Atomic uint64_t intervals;
    _Atomic uint64_t samples;
    _Atomic uint64_t truncated_samples;
    _Atomic uint64_t lost_samples;
};

MUST_USE struct error *outlets_init(struct outlets *outlets, const struct agent_options *options);
void outlets_deinit(struct outlets *outlets);

/* Whether encoding has fallen behind, so that the next slice had better wait. */
bool outlets_are_behind(struct outlets *outlets);
/* Takes over the profile's contents, and leaves it freshly initialised. */
void outlets_submit(struct outlets *outlets, struct profile *slice);
/*
 * Waits until all is sent, the flush timeout is over or a stop signal comes, which `command` gets
 * too. Says what became of the samples, and returns whether every store took them all.
 */
bool outlets_finish(struct outlets *outlets, int signal_fd, pid_t command);
