/* Finds the native frame that each of a runtime's frames runs in. */
#pragma once

#include "capture/stack/functions.h"
#include "capture/stack/sample.h"
#include "unwind/walk.h"

struct spliced_frame {
    uint32_t frame;  /* the profile's */
    uint32_t native; /* the index of its native frame, or their count if it lies beyond them */
};

/* Innermost first. */
typedef VECTOR(struct spliced_frame) spliced_frames;

struct splice {
    const struct raw_sample *sample;
    const struct process *process; /* which has a runtime */
    const struct unwind_stack *stack;
    bool reaches_root;
    struct functions *functions;
    struct profile *profile;
};

/* Fills `frames`. Returns UNWIND_COMPLETE, or why they are not all there or not surely in place. */
enum unwind_stop splice_runtime_frames(const struct splice *splice, spliced_frames *frames);
