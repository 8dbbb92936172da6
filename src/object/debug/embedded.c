#include <lzma.h>

#include "base/text.h"
#include "object/debug/file.h"
#include "object/section.h"

enum {
    MAX_EMBEDDED_BYTES = 256 << 20,
    MAX_DECODER_BYTES = 128 << 20,
    STEP_BYTES = 256 * 1024,
};

static struct error *decompress(struct bytes packed, size_t limit, struct buffer *out)
{
    CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret result = lzma_stream_decoder(&stream, MAX_DECODER_BYTES, 0);
    stream.next_in = packed.data;
    stream.avail_in = packed.size;
    while (result == LZMA_OK) {
        stream.next_out = buffer_reserve(out, STEP_BYTES);
        stream.avail_out = STEP_BYTES;
        result = lzma_code(&stream, LZMA_FINISH);
        out->size = stream.total_out;
        if (out->size > limit)
            return error_new("it expands past the limit of %s", text_size(limit).text);
    }
    return result == LZMA_STREAM_END ? NULL : error_new("it does not decompress");
}

struct object *debug_file_embedded(const struct object *object, struct warnings *warnings)
{
    const struct section *section = object_section(object, ".gnu_debugdata");
    if (!section || !section->bytes.size)
        return NULL;

    AUTO_BUFFER struct buffer image = {0};
    struct object *embedded = NULL;
    struct error *error =
        decompress(section->bytes, MIN(section_max_unpacked(object), MAX_EMBEDDED_BYTES), &image);
    if (!error)
        error = object_open_memory(buffer_bytes(&image), object->path, &embedded);
    warnings_add_error(warnings, error_wrap(error, "%s: not using .gnu_debugdata", object->path));
    return embedded;
}
