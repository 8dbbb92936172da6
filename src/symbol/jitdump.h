/* jit-PID.dump, as tools/perf/Documentation/jitdump-specification.txt in Linux describes it. */
#pragma once

#include "base/buffer.h"
#include "symbol/jit_index.h"
#include "symbol/v8_scripts.h"

/* All zeros is the start of a file. */
struct jitdump {
    bool has_header;
    bool has_foreign_clock;
    int64_t clock_offset_ns; /* the caller sets it: how far the writer's clock is ahead */
    bool is_v8;
    struct buffer lines; /* a JIT_CODE_DEBUG_INFO that waits for its JIT_CODE_LOAD */
    struct v8_scripts scripts;
};

/* Leaves it all zeros. */
void jitdump_deinit(struct jitdump *dump);

/*
 * Consumes the complete records of `input`. `written` stands in for timestamps that are not on the
 * monotonic clock. An error ends the reading.
 */
MUST_USE struct error *jitdump_parse(struct jitdump *dump, struct cursor *input,
                                     struct jit_span written, struct jit_index *index);
