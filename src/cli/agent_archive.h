/* The agent's -o: all slices as one recording, or as one report. */
#pragma once

#include "cli/output_file.h"
#include "profile/writer.h"

/* All zeros keeps nothing. */
struct archive {
    struct output_file file;
    struct profile profile;
    struct profile_writer *writer; /* NULL for a report, which is written at the end */
    bool is_open;
    struct error *error; /* the first failure to write */
};

MUST_USE struct error *archive_open(struct archive *archive, const char *path);
void archive_deinit(struct archive *archive);

/* A failure gets a warning and ends the file, since pushing matters more. */
void archive_add(struct archive *archive, const struct profile *slice);
MUST_USE struct error *archive_finish(struct archive *archive);
