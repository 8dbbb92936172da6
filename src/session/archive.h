/* The agent's -o: all slices as one recording, or as one report. */
#pragma once

#include "base/clock.h"
#include "session/destination.h"
#include "session/loss.h"

/* An archive wants a slice this often, so that a killed agent loses less than a second. */
#define ARCHIVE_INTERVAL_NS (500 * NS_PER_MS)

/* All zeros is closed. Adding, taking and finishing then do nothing. */
struct archive {
    struct destination destination;
    struct profile profile;
    struct profile_writer *writer;
    struct profile unpushed; /* the slices since the last archive_take_unpushed(), as one */
    uint64_t samples;
    struct progress written;
    bool is_open;
    struct error *error; /* the first failure to write */
};

/* Deinit after a failure too. */
MUST_USE struct error *archive_open(struct archive *archive,
                                    const struct session_settings *settings);
void archive_deinit(struct archive *archive);

/* A failure gets a warning and ends the file, since pushing matters more. */
void archive_add(struct archive *archive, const struct profile *slice);
/* Replaces `*slice` by all slices that were added since the last call, merged into one. */
void archive_take_unpushed(struct archive *archive, struct profile *slice);
/* Completes the file and gives it its name. Returns an earlier write error too. */
MUST_USE struct error *archive_finish(struct archive *archive);
