/* Places the runtimes' frames of one sample in its native stack. */
#pragma once

#include "capture/stack/functions.h"
#include "capture/stack/sample.h"
#include "unwind/walk.h"

struct spliced_frame {
    uint32_t frame;  /* the profile's */
    uint32_t native; /* the index of its native frame, or their count if it lies beyond them */
    uint32_t order;  /* its index before the lists of several runtimes are merged */
    bool is_stepped; /* the native frame is its own generated code, and is not shown */
};

/* Innermost first. */
typedef VECTOR(struct spliced_frame) spliced_frames;

struct splice {
    const struct raw_sample *sample;
    const struct raw_runtime *later_steps; /* those that user space took, after the sample's own */
    const struct process *process;
    const struct unwind_stack *stack;
    bool reaches_root; /* whether the native stack is complete */
    struct functions *functions;
    struct profile *profile;
};

/* Fills `frames`. Returns UNWIND_COMPLETE, or why some are missing or may be misplaced. */
enum unwind_stop splice_runtime_frames(const struct splice *splice, spliced_frames *frames);
