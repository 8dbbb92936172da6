/*
 * An output that never damages an earlier file: it has no name while it is written, or is shown as
 * PATH.<random>.part, and gets its name when it is whole. A link at PATH is replaced, not followed;
 * for its folders, see trusted_path_open(). "-", /dev/stdout, /dev/fd/N, a character device or a
 * FIFO is written in place. Under sudo, a new file belongs to the caller.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* What follows the path of a file that is not whole; each 0 stands for a hexadecimal digit. */
#define OUTPUT_PART_SHAPE ".00000000.part"

enum {
    OUTPUT_PRIVATE = 0600, /* recordings, whatever the umask */
    OUTPUT_SHARED = 0666,  /* reports made from one; the umask applies */
};

/* All zeros is closed. */
struct output_file {
    int fd;        /* close-on-exec; opened for reading too, unless it is written in place */
    int folder_fd; /* -1 if it is written in place */
    mode_t mode;
    char *path;      /* as it was given */
    char *part_path; /* NULL unless it has that name now */
};

MUST_USE struct error *output_file_open(struct output_file *output, const char *path, mode_t mode);
/* Links the file as PATH.<random>.part, so that it survives if hotwick is killed. */
MUST_USE struct error *output_file_show(struct output_file *output);
/* Gives the file its final name, and replaces an earlier file of that name. */
MUST_USE struct error *output_file_commit(struct output_file *output);
/* Replaces nothing. If that fails with EEXIST, change the last part of `path` and try again. */
MUST_USE struct error *output_file_commit_new(struct output_file *output);
/* Removes the file unless it was committed or kept. */
void output_file_deinit(struct output_file *output);
#define AUTO_OUTPUT_FILE CLEANUP(output_file_deinit)

/* Keeps output_file_deinit() from removing the .part file. */
void output_file_keep(struct output_file *output);
/* For messages: the path, or "standard output". */
const char *output_file_name(const struct output_file *output);
/* Whether an output at `path` would take the place of the existing file `other`. */
bool output_file_would_replace(const char *path, const char *other);
