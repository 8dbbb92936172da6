/* Saves a growing profile as a .hwk file (docs/file-format.md). */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* The writer does not own `fd`, and only ever appends to it. */
struct profile_writer *profile_writer_new(int fd);
void profile_writer_free(struct profile_writer *writer);

/*
 * Appends all that is new in `profile` since the last call, then empties its samples, levels,
 * timelines and lists of changes. After an error, the whole chunks before it can still be read.
 */
MUST_USE struct error *profile_writer_flush(struct profile_writer *writer, struct profile *profile);
/* Flushes, and marks the recording as finished. */
MUST_USE struct error *profile_writer_finish(struct profile_writer *writer,
                                             struct profile *profile);
