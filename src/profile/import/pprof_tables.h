/* A pprof message's strings, mappings, functions and locations, which may come in any order. */
#pragma once

#include "base/error.h"
#include "profile/pprof_fields.h"
#include "profile/profile.h"

enum {
    PPROF_MAX_ENTRIES = 4000000, /* in each table */
};

/* Messages by their id, which need not be dense. */
struct pprof_table {
    struct table indexes; /* id → index + 1 */
    VECTOR(struct bytes) messages;
};

/* Set the profile, and leave the rest zero. */
struct pprof_tables {
    struct profile *profile;
    VECTOR(uint32_t) strings; /* the profile's id for each */
    struct pprof_table mappings;
    struct pprof_table functions;
    struct pprof_table locations;
};

/* A message's numeric fields, indexed by field number. A field that is absent is 0. */
struct pprof_numbers {
    uint64_t of[PROFILE_LAST_FIELD + 1];
};

/* The tables point into `message`. */
MUST_USE struct error *pprof_tables_load(struct pprof_tables *tables, struct bytes message);
void pprof_tables_deinit(struct pprof_tables *tables);

/* Turns an index into pprof's string table into the profile's string id. */
MUST_USE struct error *pprof_string(const struct pprof_tables *tables, uint64_t index,
                                    uint32_t *string);
/* Finds the message with this id. `noun` names the table in the error. */
MUST_USE struct error *pprof_find(const struct pprof_table *table, const char *noun, uint64_t id,
                                  struct bytes *message);
MUST_USE struct error *pprof_numbers(struct bytes message, struct pprof_numbers *numbers);
/* An error if the cursor has failed. */
MUST_USE struct error *pprof_check(const struct cursor *cursor);
