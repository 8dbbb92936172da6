/* Finds the native frame that each of a runtime's frames runs in. */
#pragma once

#include "capture/stack/functions.h"
#include "capture/stack/sample.h"
#include "unwind/walk.h"

struct spliced_frame {
    uint32_t frame;  /* the profile's */
    uint32_t native; /* the index of its native frame, or their count if it lies beyond them */
    uint32_t order;  /* in which it was found */
    bool is_stepped; /* the native frame is its own generated code, and is not shown */
};

/* Innermost first. */
typedef VECTOR(struct spliced_frame) spliced_frames;

struct splice {
    const struct raw_sample *sample;
    const struct raw_runtime *later_steps; /* those that user space took, after the sample's own */
    const struct process *process;
    const struct unwind_stack *stack;
    bool reaches_root;
    struct functions *functions;
    struct profile *profile;
};

/* Fills `frames`. Returns UNWIND_COMPLETE, or why they are not all there or not surely in place. */
enum unwind_stop splice_runtime_frames(const struct splice *splice, spliced_frames *frames);
