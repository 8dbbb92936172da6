/* Turns pprof's sample types into one event with hotwick's metrics. */
#pragma once

#include "profile/import/pprof_tables.h"

enum {
    PPROF_MAX_TYPES = 64
};

struct pprof_type {
    const char *name;
    const char *unit;
    size_t column;   /* its place among a sample's values */
    uint32_t metric; /* a string */
    uint32_t series;
    bool is_count;   /* its values go to a sample's count, and not to its value */
    uint64_t factor; /* from its unit to the metric's */
};

struct pprof_types {
    struct pprof_type items[PPROF_MAX_TYPES];
    size_t count;
    size_t column_count; /* with the types that were left out */
};

/*
 * Also adds the profile's series. Bit n of `negative_columns` is set if column n has a negative
 * value.
 */
MUST_USE struct error *pprof_types_load(struct pprof_types *types,
                                        const struct pprof_tables *tables, struct bytes message,
                                        uint64_t negative_columns);
