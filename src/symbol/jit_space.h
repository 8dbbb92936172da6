/*
 * The JIT code of one run of one program, and the profile's frames in it. An address gets a new
 * frame each time the runtime reuses it for other code. Entries that the runtime writes late rename
 * existing frames.
 */
#pragma once

#include "profile/profile.h"
#include "symbol/jit_feed.h"

/* One frame, and the time span in which it was sampled. */
struct jit_sighting;

struct jit_space {
    struct jit_files *files;
    struct jit_space *parent;
    struct jit_feed map;
    struct jit_feed dump;
    uint64_t read_ns;
    uint64_t alone_ns;   /* the last sample at which no forked child used this code */
    size_t pruned_bytes; /* the indexes' size after the last pruning */

    VECTOR(struct jit_sighting) sightings;
    struct table latest;      /* address → its newest sighting + 1 */
    VECTOR(uint32_t) objects; /* a frame's `object`, by how often its address was reused */
    size_t named_count;       /* how many sightings have been named */
    size_t named_version;     /* how many pieces of code were known then */
};

/* How well the frames could be named. */
struct jit_outcome {
    bool lacks_files;    /* JIT code was sampled, but no file describes any */
    bool has_doubts;     /* a frame has two possible names: "a [or] b" */
    bool has_late_names; /* a name was written long after its sample */
};

/* Retains `files`. `parent` is the space of the files' parent, and must outlive this one. */
struct jit_space *jit_space_new(struct jit_files *files, struct jit_space *parent);
void jit_space_free(struct jit_space *space);

/* Reads the next part of its files and its ancestors'. Returns whether there is more. */
bool jit_space_read(struct jit_space *space);
/*
 * The frame for a sample at `time_ns`. `object_count` is a counter that all spaces share, so that
 * equal addresses in two programs get different frames.
 */
uint32_t jit_space_frame(struct jit_space *space, struct profile *profile, uint32_t *object_count,
                         uint64_t address, uint64_t time_ns);
/* Names the frames that are new. With `revise`, also the others, if more code is known by now. */
void jit_space_name(struct jit_space *space, struct profile *profile, bool revise);
/* Gives all frames their final names. */
struct jit_outcome jit_space_finish(struct jit_space *space, struct profile *profile);
/* Whether the indexes have grown so much that jit_space_forget_frames() would prune them. */
bool jit_space_is_bloated(const struct jit_space *space);
/* Call it before the profile is compacted. Code that may still be sampled stays. */
void jit_space_forget_frames(struct jit_space *space);
