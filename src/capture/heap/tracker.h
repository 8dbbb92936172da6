/* Tracks a target's heap: probes on its allocators, or on the preloaded library, feed a ledger. */
#pragma once

#include "capture/engine/source.h"
#include "capture/heap/allocators.h"
#include "capture/heap/ledger.h"

struct heap_options {
    struct allocator_options allocators;
    uint64_t sample_bytes; /* 0 to count every call */
    bool allows_missing;
};

struct event_source *heap_tracker_new(const struct heap_options *options);
bool heap_tracker_counts_mappings(const struct event_source *source);
/* After the recording has stopped. */
struct ledger_totals heap_tracker_totals(const struct event_source *source);
