/* What the event "heap" means in a profile. */
#pragma once

#include "profile/profile.h"

#define HEAP_EVENT "heap"

#define HEAP_ALLOC_COUNT "alloc_count"
#define HEAP_ALLOC_BYTES "alloc_bytes"
#define HEAP_LIVE_COUNT "live_count" /* not freed when the recording, or the process, ended */
#define HEAP_LIVE_BYTES "live_bytes"
#define HEAP_PEAK_BYTES "peak_bytes" /* live at the heap's highest point */

/* Keys of properties. */
#define PROFILE_SAMPLE_BYTES "sample_bytes"   /* set if allocations were sampled */
#define PROFILE_HEAP_ATTACHED "heap_attached" /* set if the target was already running */

/* Whether the series is a level: the live or peak memory of a stack, and not a list of events. */
static inline bool heap_series_is_level(const struct profile *profile, uint32_t series)
{
    const char *metric = profile_text(profile, profile->series.items[series].value_metric);
    return !strcmp(metric, HEAP_LIVE_BYTES) || !strcmp(metric, HEAP_PEAK_BYTES);
}

/* The first of the timeline's highest points; all zeros if nothing was ever live. */
static inline struct profile_heap_point heap_peak(const struct profile *profile)
{
    struct profile_heap_point peak = {0};
    vector_for_each (point, &profile->heap_timeline) {
        if (point->bytes > peak.bytes)
            peak = *point;
    }
    return peak;
}
