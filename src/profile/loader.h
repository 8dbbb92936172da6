/* Checks the rows of a file's chunks, and adds them to a profile. */
#pragma once

#include "profile/chunk.h"
#include "profile/profile.h"

struct loader {
    struct profile *profile;
    uint64_t position;
    VECTOR(uint16_t) depths;           /* of each stack */
    VECTOR(uint32_t) cpus;             /* of each thread's last sample */
    VECTOR(struct profile_name) names; /* of the frame whose rows are being read */
    uint64_t sample_count;
    uint64_t listed_bytes;
    struct intern level_sites;
    VECTOR(struct profile_sample) levels; /* the latest of each site */
};

/* `profile` is freshly initialised. */
void loader_init(struct loader *loader, struct profile *profile);
void loader_deinit(struct loader *loader);

/*
 * `position` is the chunk's offset in the file, with which the limit on listed text grows. After an
 * error, the rows before the damaged one stay in the profile.
 */
MUST_USE struct error *loader_add(struct loader *loader, const struct chunk *chunk,
                                  uint64_t position);
/* Call it after the last chunk, or after an error. */
void loader_finish(struct loader *loader);
