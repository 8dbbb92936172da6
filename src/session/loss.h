/* What a recording that ended early lacks. */
#pragma once

#include <stdint.h>

/* How far a recording is in its file. */
struct progress {
    uint64_t samples;
    uint64_t duration_ns;
};

struct loss_text {
    char text[160];
};

/* A clause for a message, where `samples` were taken in all. It allocates nothing. */
struct loss_text loss_describe(struct progress written, uint64_t samples);
