/*
 * The way to the files in which one run of one program describes its JIT code. It stays open after
 * the process has ended. src/process fills it in, and src/symbol reads the files, on one thread.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* A file's times come from a clock that may be this far behind. */
#define JIT_FILE_TIME_SLACK_NS UINT64_C(10000000)

struct jit_files {
    size_t references;
    char *owner; /* "node (pid 12)", for messages */

    int root_fd;      /* -1 if the process could not be looked at */
    int namespace_fd; /* keeps what is mounted below the root in place */
    pid_t inner_pid;  /* as the process itself knows it */
    uid_t user;
    const char *advice; /* from jit_advice_for_file(), or NULL */
    char *dump_path;    /* NULL unless it has mapped a jitdump */

    int64_t clock_offset_ns; /* of its time namespace, by which its timestamps are ahead */

    /* On the monotonic clock. Files written outside this span are another program's. */
    uint64_t start_ns;
    uint64_t exec_ns; /* 0 while no other program has taken the process over */

    /* Whose code it inherited through fork(), and when. */
    struct jit_files *parent;
    uint64_t fork_ns;
};

struct jit_files *jit_files_retain(struct jit_files *files);
/* Sets `*files`, which may be NULL, to NULL. */
void jit_files_release(struct jit_files **files);

/* Opens a regular file under the root, if it is no link and belongs to the process's user or to
 * root. */
MUST_USE struct error *jit_files_open(const struct jit_files *files, const char *path, int *fd);
