/*
 * Downloads files by build id from the servers in DEBUGINFOD_URLS, through elfutils' client and its
 * cache. Without that variable nothing is loaded and nobody is asked. Any thread may use it.
 */
#pragma once

#include "base/warnings.h"
#include "object/object.h"

enum debuginfod_kind {
    DEBUGINFOD_DEBUG_FILE,
    DEBUGINFOD_EXECUTABLE,
    DEBUGINFOD_KINDS,
};

struct debuginfod {
    pthread_mutex_t lock;
    struct debuginfod_library *library; /* NULL until the first request */
    atomic_bool is_off;                 /* also after a timeout, so that a run waits only once */
};

void debuginfod_init(struct debuginfod *debuginfod);
void debuginfod_deinit(struct debuginfod *debuginfod);

/* A file that has this build id, or NULL. There is no warning if no server has it. */
struct object *debuginfod_fetch(struct debuginfod *debuginfod, enum debuginfod_kind kind,
                                const char *build_id, struct warnings *warnings);
