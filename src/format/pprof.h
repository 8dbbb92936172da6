/* The Profile message of pprof. */
#pragma once

#include "format/sample_types.h"

struct pprof_contents {
    const struct profile *profile;
    struct sample_range samples; /* in the order of sample_compare() */
    const sample_types *types;
    const struct sample_type *default_type; /* these two may be NULL */
    const struct sample_type *period_type;
    uint64_t start_unix_ns;
    size_t max_depth;
    bool has_labels; /* that tell threads and processes apart */
};

/* Appends it uncompressed, and returns how many Sample messages it has. */
size_t pprof_encode(const struct pprof_contents *contents, struct buffer *out);
