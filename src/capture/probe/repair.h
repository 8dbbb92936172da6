/* Puts a file's own bytes back where a process has breakpoints that it must not see. */
#pragma once

#include "bpf/probe/request.h"
#include "capture/probe/plan.h"
#include "capture/probe/requests.h"
#include "process/procfs.h"

enum {
    REPAIR_CONTEXT_BYTES = 16,
    REPAIR_MAX_FILES = 1 << 14,
    REPAIR_MAX_SITES = 1 << 20,
    REPAIR_MAX_ATTACHING = 16,
};

struct repair_site {
    uint64_t offset;
    uint8_t bytes[REPAIR_CONTEXT_BYTES];
};

struct repair_file {
    uint64_t size;
    uint32_t first_site;
    uint32_t site_count;
    const char *path;      /* in hotwick's own process */
    atomic_uint moves;     /* how often a process has moved probed code */
    atomic_int failed_pid; /* one that could not be repaired */
};

/* In memory that the guardian shares. One thread at a time adds to it, and nothing is removed. */
struct repair_table {
    atomic_uint file_count;
    uint32_t site_count;
    atomic_int attaching[REPAIR_MAX_ATTACHING]; /* the pids that are getting probes just now */
    struct request_servers servers[BPF_REPAIRS];
    struct repair_file files[REPAIR_MAX_FILES];
    struct repair_site sites[REPAIR_MAX_SITES];
};

/* `path` must outlive the table. */
MUST_USE struct error *repair_table_add(struct repair_table *table, const struct object *object,
                                        const char *path, const struct probe_plan *plan);

/*
 * For a file that was overwritten while it had probes, which have been taken off since. The kernel
 * has put the old instructions' bytes into the new code; this puts in those that `fd` holds.
 */
void repair_rewritten(pid_t tid, const struct probe_plan *plan, int fd,
                      const struct mapping_record *record);

/* Whether the caller may write to the thread's memory, or it has ended. */
bool repair_is_allowed(pid_t tid);
/*
 * Restores the file's bytes at each probe in the range, and returns whether there was any. It
 * updates the files' `moves` and `failed_pid`.
 */
bool repair_range(struct repair_table *table, pid_t pid, pid_t tid,
                  const struct bpf_file_range *range);
