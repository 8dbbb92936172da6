/* The library that samples a launched command's allocations from inside it; see preload/. */
#pragma once

#include "capture/launch_keeper.h"
#include "capture/probe/plan.h"
#include "object/object.h"

#define PRELOAD_FILE_NAME "hotwick-preload"

/* All zeros is empty. */
struct preload {
    int fd;                 /* this run's own copy of the library, which has no name on any disk */
    struct probe_plan plan; /* its markers: attach them to `fd` with pid 0 */
    char **environment;     /* "NAME=VALUE" entries to set for the command, and then NULL */
    struct keeper keeper;   /* of `fd`, if the command runs as another user */
};

/* Whether a program has an allocator of its own, which the library cannot wrap. */
bool preload_is_bypassed_by(const struct object *program);
/* NULL if the program that execvp(command) runs will load the library, or else the reason. */
MUST_USE struct error *preload_can_work(const char *command);

/* One block is sampled in every `interval_bytes`, on average. `account` may be NULL. */
MUST_USE struct error *preload_prepare(struct preload *preload, uint64_t interval_bytes,
                                       const struct account *account);
/* Programs that start after this do not get the library. */
void preload_deinit(struct preload *preload);
