/* Keeps hotwick's preloaded library out of the stacks. */
#pragma once

#include "process/processes.h"
#include "profile/profile.h"
#include "unwind/walk.h"

/* All zeros is for a recording without the library. */
struct preload_frames {
    const char *build_id;
    /* In its file: the code that passes the program's calls on. */
    uint64_t wrappers_offset;
    uint64_t wrappers_size;
};

/* Removes the library's frames. Returns false if the innermost was doing the library's own work. */
bool preload_frames_remove(const struct preload_frames *frames, struct process *process,
                           struct unwind_stack *stack);

/* The stack for time in the library's own work, such as its waits for probes: a root of its own. */
uint32_t preload_frames_own_stack(struct profile *profile);
