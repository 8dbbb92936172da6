/*
 * The JIT code of one run of one program, and the profile's frames in it. An address gets a new
 * frame when other code is seen to have taken it. What a runtime writes late renames the frames.
 */
#pragma once

#include "profile/profile.h"
#include "symbol/jit_feed.h"

struct jit_sighting;

struct jit_space {
    struct jit_files *files;
    struct jit_space *parent;
    struct jit_feed map;
    struct jit_feed dump;
    uint64_t read_ns;
    uint64_t alone_ns;   /* of the last sample at which no child had inherited its code */
    size_t pruned_bytes; /* what the last pruning left */

    VECTOR(struct jit_sighting) sightings;
    struct table latest;      /* address → its newest sighting + 1 */
    VECTOR(uint32_t) objects; /* a frame's `object`, by how often its address was reused */
    size_t named_count;       /* sightings, and the codes known, when they were last named */
    size_t named_version;
};

/* How well the frames could be named. */
struct jit_outcome {
    bool lacks_files;
    bool has_doubts;
    bool has_late_names;
};

/* Retains `files`. `parent` is the space of the files' parent, and must outlive this one. */
struct jit_space *jit_space_new(struct jit_files *files, struct jit_space *parent);
void jit_space_free(struct jit_space *space);

/* Reads on for a short while. Returns whether there is more. */
bool jit_space_read(struct jit_space *space);
/* `object_count` gives out the numbers that keep all spaces' frames apart. */
uint32_t jit_space_frame(struct jit_space *space, struct profile *profile, uint32_t *object_count,
                         uint64_t address, uint64_t time_ns);
/* Names the frames that are new. With `revise`, also the others, if more code is known by now. */
void jit_space_name(struct jit_space *space, struct profile *profile, bool revise);
/* Names all frames for good. */
struct jit_outcome jit_space_finish(struct jit_space *space, struct profile *profile);
/* Whether so much code has come that jit_space_forget_frames() would prune it. */
bool jit_space_is_bloated(const struct jit_space *space);
/* For a profile that is about to be started anew. Code that may still be sampled stays. */
void jit_space_forget_frames(struct jit_space *space);
