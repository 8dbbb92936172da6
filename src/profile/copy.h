/* Takes samples from one profile into another, with only the entries that they refer to. */
#pragma once

#include "profile/profile.h"

struct profile_copy_options {
    const struct profile_sample *samples; /* of the source; they need not be in its list */
    size_t sample_count;
    int64_t shift_ns; /* added to each time; a sample that would fall before 0 is left out */
    /*
     * Unless NULL, gives the destination's serial number for a thread's process. Otherwise the
     * source's is kept.
     */
    uint32_t (*process_serial)(void *context, const struct profile_thread *thread);
    void *context;
};

/*
 * Entries that the destination has already are used again: objects by path and id, series by their
 * names. It may be a recorder's. Properties, warnings and totals are not copied. Time follows the
 * samples and their stacks, not the size of the source.
 */
void profile_copy(struct profile *destination, const struct profile *source,
                  const struct profile_copy_options *options);
