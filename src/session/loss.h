/* Words for the samples that are missing from a recording that ended early. */
#pragma once

#include <stdint.h>

/* How much of a recording has reached its file. */
struct progress {
    uint64_t samples;
    uint64_t duration_ns;
};

struct loss_text {
    char text[160];
};

/* A clause for a message. `samples` is how many were taken in all. It allocates nothing. */
struct loss_text loss_describe(struct progress written, uint64_t samples);
