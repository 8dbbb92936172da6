/* Where a format writes: it appends to `text`, and calls sink_drain() now and then. */
#pragma once

#include "base/file.h"

enum {
    SINK_BATCH_BYTES = 64 * 1024
};

struct sink {
    int fd;
    struct buffer text;
    struct error *error; /* the first failure; later text is dropped */
};

static inline void sink_flush(struct sink *sink)
{
    if (!sink->error)
        sink->error = file_write_all(sink->fd, sink->text.data, sink->text.size);
    sink->text.size = 0;
}

static inline void sink_drain(struct sink *sink)
{
    if (sink->text.size >= SINK_BATCH_BYTES)
        sink_flush(sink);
}
