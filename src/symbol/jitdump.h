/* jit-PID.dump, as tools/perf/Documentation/jitdump-specification.txt in Linux describes it. */
#pragma once

#include "symbol/jit_index.h"

/* All zeros is the start of a file. */
struct jitdump {
    bool has_header;
    bool has_foreign_clock;
    int64_t clock_offset_ns; /* the caller sets it: how far the writer's clock is ahead */
    uint64_t line_bias;
    /* Lines come ahead of their code. */
    uint64_t lines_address;
    uint32_t first_line;
    uint32_t line_count;
};

/*
 * Takes the whole records from `input`. `written` stands in for timestamps that are not on the
 * monotonic clock. After an error, the file is not worth reading on.
 */
MUST_USE struct error *jitdump_parse(struct jitdump *dump, struct cursor *input,
                                     struct jit_span written, struct jit_index *index);
