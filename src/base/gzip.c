#include "base/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
    LEVEL = 3, /* the last of zlib's quick ones; at its default, a tenth of the agent's time */
    GZIP_WINDOW_BITS = MAX_WBITS + 16, /* zlib's way to ask for a gzip header */
    MEMORY_LEVEL = 8,
    STEP_BYTES = 16 * 1024,
};

void gzip_compress(struct buffer *out, struct bytes bytes)
{
    z_stream stream = {.next_in = bytes.data};
    if (deflateInit2(&stream, LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        memory_exhausted();

    for (int status = Z_OK; status == Z_OK;) {
        size_t left = bytes.size - stream.total_in;
        stream.avail_in = MIN(left, STEP_BYTES);
        stream.next_out = buffer_reserve(out, STEP_BYTES);
        stream.avail_out = STEP_BYTES;
        status = deflate(&stream, left > STEP_BYTES ? Z_NO_FLUSH : Z_FINISH);
        out->size += STEP_BYTES - stream.avail_out;
    }
    deflateEnd(&stream);
}
