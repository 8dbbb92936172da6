/*
 * An endless recording with no file and bounded memory. The caller takes it in slices, each a
 * finished profile of the time since the previous one.
 */
#pragma once

#include "base/clock.h"
#include "session/settings.h"

/* The longest that a slice waits for names. Frames that take longer are named in later slices. */
#define STREAM_NAMES_PATIENCE_NS (5 * NS_PER_SECOND)

struct stream;

/* Attaches to the target and starts sampling. A command must not have been released yet. */
MUST_USE struct error *stream_open(const struct session_settings *settings, struct stream **stream);
/* Waits for the names that are being looked up. */
void stream_free(struct stream *stream);
/* If stream_free() would wait, this only detaches and returns true. Then end with _exit(). */
bool stream_free_or_abandon(struct stream *stream);

/*
 * Records until `other_fd` (or -1) is readable, the monotonic clock reaches `deadline_ns`, or some
 * work is done; call it in a loop. Sets `*ended` when the target has ended.
 */
MUST_USE struct error *stream_step(struct stream *stream, int other_fd, uint64_t deadline_ns,
                                   bool *ended);

/* Whether names are being looked up that were requested within STREAM_NAMES_PATIENCE_NS. */
bool stream_is_naming(const struct stream *stream);

/*
 * Fills a freshly initialised profile with all that came since the last slice: a finished profile
 * of its own, with names, series, properties, and the times and totals of this stretch alone. Waits
 * that still last are divided here. Returns in `*start_ns`, unless that is NULL, when the slice
 * began by the monotonic clock. With `is_last`, sampling stops first.
 */
MUST_USE struct error *stream_take(struct stream *stream, bool is_last, struct profile *slice,
                                   uint64_t *start_ns);
