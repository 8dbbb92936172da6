/*
 * Reads one perf map or jitdump into an index, and keeps up as the file appears, grows or is
 * rewritten.
 */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "base/warnings.h"
#include "object/jit_files.h"
#include "symbol/jitdump.h"
#include "symbol/perf_map.h"

enum {
    JIT_FEED_TAIL_BYTES = 256
};

struct jit_feed {
    const struct jit_files *files;
    char *path; /* NULL for a feed that is not started, and stays empty */
    bool is_dump;
    struct jit_index index;

    int fd;
    struct stat seen; /* when it was last read to its end */
    uint64_t offset;
    uint8_t tail[JIT_FEED_TAIL_BYTES]; /* the bytes before `offset`, to detect a rewrite */
    struct buffer unparsed;
    struct perf_map map;
    struct jitdump dump;

    uint64_t looked_ns;    /* all that was written before this has been read */
    uint64_t changed_ns;   /* when it was last written */
    uint64_t rewritten_ns; /* `changed_ns` of the contents that the present ones replaced */
    bool is_behind;        /* the file has more to read */
    bool is_stale;         /* an earlier process with this pid wrote it */
    bool has_failed;       /* reading has stopped at an error */
    struct error *problem; /* why the file is not in use, unless it is simply absent */
};

/* Takes ownership of `path`. `files` must outlive the feed. */
void jit_feed_start(struct jit_feed *feed, const struct jit_files *files, char *path, bool is_dump);
void jit_feed_deinit(struct jit_feed *feed);

/* Reads a few milliseconds' worth of what is new, and sets `is_behind` if there is more. */
void jit_feed_read(struct jit_feed *feed);
/* Adds a warning for each problem with the file. */
void jit_feed_report(const struct jit_feed *feed, struct warnings *warnings);
