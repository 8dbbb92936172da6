/* Which native frames are an interpreter's own machinery, and which do a program's work. */
#pragma once

#include "profile/profile.h"

/* Only a trampoline, or a frame in an object that has a runtime, is anything but work. */
enum frame_role {
    /* Work even where the compiler guessed a call's target and inlined it into internals. */
    ROLE_BUILT_IN = 1,
    ROLE_WORK,
    /* Work where a stack ends in it, but internals on the way to an interpreted function. */
    ROLE_PASSAGE,
    ROLE_INTERNALS,
    ROLE_LOOP,
};

struct loop_range {
    uint32_t object;
    uint64_t start;
    uint64_t reach; /* the highest end among the object's ranges up to this one */
};

struct internals {
    const struct profile *profile;
    struct table languages;          /* object → its interpreter's enum language */
    struct table roles;              /* (object, function) → enum frame_role */
    VECTOR(struct loop_range) loops; /* by object, then start */
};

void internals_init(struct internals *internals, const struct profile *profile);
void internals_deinit(struct internals *internals);

enum frame_role internals_role(struct internals *internals, const struct profile_frame *frame);
/* The role of the function at `index` among the frame's names, by its name alone. */
enum frame_role internals_name_role(struct internals *internals, const struct profile_frame *frame,
                                    uint32_t index);
