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
/* The report if there is one, and else the recording. */
struct output_file *destination_output(struct destination *destination);

/* Prefixes `error` with "cannot write" and the recording's name, and returns it. */
MUST_USE struct error *destination_blame(const struct destination *destination,
                                         struct error *error);
/* Adds advice and the path of the partial recording to `error`, and returns it. */
MUST_USE struct error *destination_advise(const struct destination *destination,
                                          struct error *error);
/* The same, and keeps destination_deinit() from removing that file. */
MUST_USE struct error *destination_keep(struct destination *destination, struct error *error);
