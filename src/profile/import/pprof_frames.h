/* Turns pprof's locations into frames. */
#pragma once

#include "profile/import/pprof_tables.h"

/* Adds the frame for the location with this id. */
MUST_USE struct error *pprof_frame(const struct pprof_tables *tables, uint64_t id, uint32_t *frame);
