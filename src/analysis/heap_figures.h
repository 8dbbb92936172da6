/* A heap recording's totals and caveats, for reports and `info`. */
#pragma once

#include "analysis/selection.h"

/* Each sum stops at INT64_MAX. */
struct heap_figures {
    uint64_t alloc_count;
    uint64_t alloc_bytes;
    uint64_t live_count;
    uint64_t live_bytes;
    uint64_t peak_bytes;
};

/* How many heap recordings the profile was merged from; 0 if it is none. */
size_t heap_recording_count(const struct profile *profile);
/* Of the samples that pass the selection's filter; of all, if `selection` is NULL. */
struct heap_figures heap_figures_of(const struct profile *profile,
                                    const struct selection *selection);

/* The same figures as lines of a key and a value. */
void heap_put_figures(struct buffer *out, const struct profile *profile,
                      const struct selection *selection, int key_width);
/* The selection's total and what it means, as a printable line without its end. */
void heap_put_total(struct buffer *out, const struct selection *selection);

enum {
    HEAP_MAX_CAVEATS = 6
};

struct heap_caveats {
    const char *items[HEAP_MAX_CAVEATS]; /* constant sentences, safe in any format */
    size_t count;
};

/*
 * Warnings about what the figures miss or estimate; none for other events. `selection` may be NULL.
 */
struct heap_caveats heap_caveats_of(const struct profile *profile,
                                    const struct selection *selection);
