/* An event's metrics, under the names and units that pprof and OTLP readers know. */
#pragma once

#include "analysis/selection.h"

struct sample_type {
    const char *event;
    const char *metric;
    const char *name; /* "cpu", "off_cpu", "inuse_space"; it may be the event's, and so untrusted */
    const char *unit;
    bool is_count; /* it is in a sample's count, and not in its value */
    bool is_level; /* live or peak memory, which has no time axis */
};

typedef VECTOR(struct sample_type) sample_types;

/* Samples that someone else owns, or a list of copies. */
struct sample_range {
    const struct profile_sample *items;
    size_t count;
};

typedef VECTOR(struct profile_sample) sample_list;

/* Appends one for each of the event's metrics. Their strings last as long as the profile. */
void sample_types_of_event(const struct profile *profile, const char *event, sample_types *types);
/* The one for `metric`, or NULL. */
const struct sample_type *sample_types_find(const sample_types *types, const char *metric);
/* What the event samples in, such as CPU time: the first that is no count. NULL if it has none. */
const struct sample_type *sample_types_period(const sample_types *types);

/* 0 for a sample of another event or metric. */
uint64_t sample_type_value(const struct sample_type *type, const struct profile *profile,
                           const struct profile_sample *sample);
/* A sum that stays within the formats' signed numbers. */
uint64_t sample_value_add(uint64_t sum, uint64_t value);
/* The mean distance between the samples in `period`'s unit; 1 for events that have no period. */
uint64_t sample_range_period(struct sample_range range, const struct profile *profile,
                             const struct sample_type *period);

/* Appends the event's samples, without those that `selection` rejects unless that is NULL. */
void sample_list_of_event(const struct profile *profile, const char *event,
                          const struct selection *selection, sample_list *list);
/* Orders by thread, stack and whether that is truncated; 0 for samples that a format adds up. */
int sample_compare(const void *a, const void *b);
/* The samples at the start of a sorted range that equal its first. Takes them off the range. */
struct sample_range sample_range_take_equal(struct sample_range *range);
