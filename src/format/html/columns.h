/* The page's bulk data: columns of LEB128 numbers. web/viewer/model/payload.js reads them. */
#pragma once

#include "base/buffer.h"

/* In the order in which they are stored. */
enum html_column {
    /* A site is a function at one source line. */
    COLUMN_SITE_LABEL,
    COLUMN_SITE_FILE,
    COLUMN_SITE_LINE,
    /* A node is a site that was reached from another node. Node 0, the root, is not stored. */
    COLUMN_NODE_PARENT, /* how far back it is */
    COLUMN_NODE_SITE,
    /*
     * Bit N is set if, by enum owner_rule N, its self time belongs to its parent's owner. The
     * column is empty if no measure needs it.
     */
    COLUMN_NODE_PASSES,
    /* An entry is a stack in one thread. */
    COLUMN_ENTRY_THREAD,
    COLUMN_ENTRY_NODE,      /* signed; the change from the entry before */
    COLUMN_ENTRY_FULL_NODE, /* signed; with internals, and relative to the other node */
    COLUMN_SAMPLE_ENTRY,    /* how far it is from the first unused one, so 0 for a new one */
    COLUMN_SAMPLE_TIME,     /* signed; microseconds since the sample before */
    COLUMN_SAMPLE_COUNT,
    COLUMN_SAMPLE_VALUE,
    COLUMN_COUNT,
};

struct html_columns {
    struct buffer of[COLUMN_COUNT];
};

static inline void html_columns_deinit(struct html_columns *columns)
{
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        buffer_deinit(&columns->of[i]);
}
