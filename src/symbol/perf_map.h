/* /tmp/perf-PID.map: one line "START SIZE NAME" for each piece of code, the numbers in hex. */
#pragma once

#include "base/text_reader.h"
#include "symbol/jit_index.h"

/* All zeros is the start of a file. */
struct perf_map {
    struct text_reader lines;
    size_t first_bad_line; /* from 1; 0 if there is none. Bad lines are skipped. */
    bool bad_line_has_nul;
};

/* Leaves it all zeros. */
void perf_map_deinit(struct perf_map *map);

/* Consumes all of `input`; an unfinished line waits for more. An error ends the reading. */
MUST_USE struct error *perf_map_parse(struct perf_map *map, struct cursor *input,
                                      struct jit_span written, struct jit_index *index);
