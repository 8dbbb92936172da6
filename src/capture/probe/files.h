/*
 * Caches the probe plan of each file, and collects the outcomes. Any thread may call these, unless
 * a comment says otherwise.
 */
#pragma once

#include <pthread.h>
#include <sys/stat.h>

#include "capture/kernel/perf_event.h"
#include "capture/probe/plan.h"
#include "process/procfs.h"
#include "profile/profile.h"

/* Once it is ready, its plan's probes and flags never change. */
struct probed_file {
    pthread_mutex_t planning;
    bool is_ready; /* under that lock */
    char *path;
    uint32_t content;      /* equal for copies of a file, and for its names in other roots */
    struct object *object; /* NULL if the plan has no probes */
    struct probe_plan plan;
    const char *translator; /* its name, if the file is one of translators.h */
    atomic_int kept_fd;     /* of the first copy that got probes, or -1 */

    /* Under the lock of all files. */
    uint64_t kept_written_ns;
    bool is_mapped;  /* by a process of the target */
    bool is_wrapped; /* the preloaded library counts its allocations */
    bool is_tried;   /* an attach was tried in some process */
    bool is_reported;
};

/* Set the first five fields, and leave the rest zero. */
struct probed_files {
    pthread_mutex_t lock;
    struct probe_planner planner;
    struct warnings *warnings;
    bool allows_missing;
    bool avoids_return_probes; /* in every process */

    struct intern keys;
    struct intern contents;
    VECTOR(struct probed_file *) by_key;
    struct table by_inode;
    struct table kept; /* inode → the file that keeps it open */
    bool has_news;
    struct error *failure; /* the first failed probe, unless `allows_missing` */
    atomic_ulong missed;   /* how often a process went without a file's probes */
};

/* After all other threads have finished. */
void probed_files_deinit(struct probed_files *files);

/*
 * These return the file with its plan, which they make or wait for. A file has separate plans with
 * and without return probes.
 */
struct probed_file *probed_files_get(struct probed_files *files, struct object *object,
                                     bool avoids_return_probes);
/* `fd` is the file that the thread maps or may map. NULL if it is no ELF file. */
struct probed_file *probed_files_open(struct probed_files *files, int fd, pid_t tid,
                                      bool avoids_return_probes);
/*
 * For a mapping read from /proc. Leaves `*file` NULL if it cannot be opened; the reader warns of
 * that.
 */
MUST_USE struct error *probed_files_find(struct probed_files *files,
                                         const struct mapping_record *record, pid_t tid,
                                         bool avoids_return_probes, struct probed_file **file);

/* Whether the file behind `kept_fd` has been overwritten with other contents. */
bool probed_files_was_rewritten(struct probed_files *files, const struct probed_file *file);
/*
 * Sets `kept_fd` to a duplicate of `fd`, unless it is set. Returns false if this inode was probed
 * earlier with other contents.
 */
bool probed_files_keep(struct probed_files *files, struct probed_file *file, int fd,
                       const struct stat *status);

void probed_files_note_mapped(struct probed_files *files, struct probed_file *file);
void probed_files_note_wrapped(struct probed_files *files, struct probed_file *file);
/*
 * Records the result of an attach. `refused` has the indexes of the probes that the kernel refused,
 * and `error`, unless NULL, says why. An error with an empty `refused` applies to all probes.
 */
void probed_files_note_tried(struct probed_files *files, struct probed_file *file,
                             const int_vector *refused, const struct error *error);

/*
 * Enters the outcomes of mapped files into the profile, once each was tried, or at the end. Returns
 * the first failure. Only the profile's thread may call it.
 */
MUST_USE struct error *probed_files_report(struct probed_files *files, struct profile *profile,
                                           bool is_end);
/* Whether some process has had return probes in the file, from its other plan. */
bool probed_files_had_return_probes(struct probed_files *files, const struct probed_file *file);
/* Whether the plan of any mapped file passes `test`. */
bool probed_files_any(struct probed_files *files,
                      bool (*test)(const void *context, const struct probe_plan *plan),
                      const void *context);
