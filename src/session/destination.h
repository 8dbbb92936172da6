/*
 * Where a recording goes: into its output, or, if the output's name asks for a report, into
 * PATH.hwk.<random>.part beside it, from which the report is made at the end. Both are private.
 */
#pragma once

#include "base/warnings.h"
#include "profile/writer.h"
#include "session/settings.h"

#define RECORDING_SUFFIX ".hwk"

/* All zeros is closed. */
struct destination {
    const struct session_settings *settings;
    struct output_file recording;
    struct output_file report; /* closed unless a report was asked for */
};

/* Deinit after a failure too. */
MUST_USE struct error *destination_open(struct destination *destination, const char *path,
                                        const struct session_settings *settings);
void destination_deinit(struct destination *destination);

/* Writes the recording's first bytes. From then on it can be read, even if hotwick is killed. */
MUST_USE struct error *destination_begin(struct destination *destination,
                                         struct profile_writer *writer,
                                         const struct profile *profile);
/* Waits for a pipe's reader to take the rest, and makes the report. The caller commits. */
MUST_USE struct error *destination_complete(struct destination *destination,
                                            struct profile_writer *writer,
                                            struct warnings *warnings);
/* The file that was asked for. */
struct output_file *destination_output(struct destination *destination);

/* Puts the recording's name before the error of a write to it. */
MUST_USE struct error *destination_blame(const struct destination *destination,
                                         struct error *error);
/* Says in `error`, which it returns, where the recording so far is. */
MUST_USE struct error *destination_advise(const struct destination *destination,
                                          struct error *error);
/* The same, and leaves it there. */
MUST_USE struct error *destination_keep(struct destination *destination, struct error *error);
