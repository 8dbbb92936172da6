/* What a runtime's walker finds. For BPF and the host. */
#pragma once

#include <stdint.h>

#include "runtime/table.h"

#define RUNTIME_ID_OF_ROW(id, type) id,
enum runtime_id {
    RUNTIME_TABLE(RUNTIME_ID_OF_ROW) RUNTIME_COUNT
};

enum runtime_entry_kind {
    RUNTIME_FRAME,    /* `value` is its function's key */
    RUNTIME_CALL_END, /* the frames before ran in the native frame that holds the address `value` */
    RUNTIME_LONE_FRAME, /* a frame that has a native frame of the interpreter loop to itself */
    /* The frames before are the generated code at `value`, `position` deep in the native stack. */
    RUNTIME_STEP_END,
};

/* An item in a walker's list, which starts at the innermost frame. */
struct runtime_entry {
    uint64_t value;
    int32_t position; /* of the instruction, in bytes */
    uint16_t kind;
    uint16_t runtime; /* its id */
};

/* What is sent of a function, once for its key. */
enum runtime_part {
    RUNTIME_NAME,
    RUNTIME_FILE,
    RUNTIME_LINES,
    RUNTIME_PART_COUNT,
};

enum {
    RUNTIME_MAX_IDS = 15,
    RUNTIMES_ALL = (1 << RUNTIME_MAX_IDS) - 1, /* a bit for each id */
    RUNTIME_LAYOUT_WORDS = 16,
    RUNTIME_MAX_TEXT_BYTES = 4096,
    RUNTIME_MAX_LINE_TABLE_BYTES = 128 << 10
};
_Static_assert((int)RUNTIME_COUNT <= RUNTIME_MAX_IDS, "each row needs an id");
