/* Turns pprof's sample types into one event with hotwick's metrics. */
#pragma once

#include "profile/import/pprof_tables.h"

enum {
    PPROF_MAX_TYPES = 64
};

struct pprof_type {
    const char *name;
    const char *unit;
    uint32_t metric; /* a string */
    uint32_t series;
    bool is_count;   /* its values go to a sample's count, and not to its value */
    uint64_t factor; /* from its unit to the metric's */
};

struct pprof_types {
    struct pprof_type items[PPROF_MAX_TYPES];
    size_t count;
};

/* Also adds the profile's series. */
MUST_USE struct error *pprof_types_load(struct pprof_types *types,
                                        const struct pprof_tables *tables, struct bytes message);
