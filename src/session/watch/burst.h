/* A burst is one recording of `watch`. It is loaded in advance, and attached when a stall comes. */
#pragma once

#include "session/destination.h"
#include "session/session.h"
#include "session/watch/folder.h"
#include "session/watch/history.h"
#include "session/watch/settings.h"

/* All zeros is unprepared. It must not move. */
struct burst {
    struct session_settings settings;
    struct session session;
    bool has_spare_offcpu; /* offcpu was added, and a CPU stall leaves it out */

    struct history *history; /* until it has been copied; or NULL */
    uint64_t lead_ns;        /* how much history comes before the burst in its file */
    time_t moment;           /* for the file's name */
    struct destination destination;
};

/* `running` has the target's ids that have not ended. Deinit after a failure too. */
MUST_USE struct error *burst_prepare(struct burst *burst, const struct watch_settings *settings,
                                     const pid_vector *running);
void burst_deinit(struct burst *burst);

struct burst_start {
    const struct watch_settings *settings;
    const pid_vector *running;
    struct history *history; /* or NULL */
    enum pressure_resource resource;
    double percent;
};

MUST_USE struct error *burst_begin(struct burst *burst, const struct burst_start *start);
/* Call it after burst_begin(): under IO pressure this is slow, and must not delay sampling. */
MUST_USE struct error *burst_open_files(struct burst *burst, const struct watch_folder *folder);
/* As session_step(). */
MUST_USE struct error *burst_step(struct burst *burst, int other_fd, bool *done);
/* The point's time is by the monotonic clock. One from before the file's start is left out. */
void burst_add_pressure(struct burst *burst, struct profile_pressure_point point);
/* Completes the file, and gives it its name, which `settings.output` then holds. */
MUST_USE struct error *burst_finish(struct burst *burst, struct watch_folder *folder);
/*
 * After a failure. Moves the burst's partial file, if any, into `*remnant`; the previous remnant is
 * removed with the burst. Adds the file's path to `error`, and returns that.
 */
MUST_USE struct error *burst_abandon(struct burst *burst, struct output_file *remnant,
                                     struct error *error);
