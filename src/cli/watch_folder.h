/* The files of a watch, DIR/NAME-YYYYMMDD-HHMMSS.SUFFIX: their names, and the removal of old ones.
 */
#pragma once

#include <time.h>

#include "base/intern.h"
#include "cli/output_file.h"

/* All zeros is empty. */
struct watch_folder {
    char *directory; /* "", or it ends in a slash */
    char *name;
    char *suffix;
    bool is_report;
    struct intern given; /* the paths of this run, in order */
    struct table inodes; /* of its files that are still there, by their place in `given` */
};

/* `output` is what -o gave. Checks that a file can be made there. Deinit after a failure too. */
MUST_USE struct error *watch_folder_init(struct watch_folder *folder, const char *output);
void watch_folder_deinit(struct watch_folder *folder);

/* The path for the first second from `moment` on whose name is free. The caller frees it. */
char *watch_folder_path(const struct watch_folder *folder, time_t moment);
/* Like output_file_commit(), but it replaces nothing: if its path is taken by now, that changes. */
MUST_USE struct error *watch_folder_commit(struct watch_folder *folder, struct output_file *output,
                                           time_t moment);

/* Removes the oldest files beyond either limit (0 for none), but never the newest. Only warns. */
void watch_folder_prune(struct watch_folder *folder, uint64_t keep, uint64_t max_bytes);
