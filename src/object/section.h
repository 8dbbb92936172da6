/* A section's contents, decompressed if need be: at once, or only as far as they are read. */
#pragma once

#include "base/buffer.h"
#include "object/object.h"

/* The most that one section of this file may decompress to. */
uint64_t section_max_unpacked(const struct object *object);

bool section_is_compressed(const struct section *section);

/* `contents` points into the object, or into `storage` (empty before) if it was compressed. */
MUST_USE struct error *section_contents(const struct object *object, const struct section *section,
                                        struct buffer *storage, struct bytes *contents);

/* All zeros is an empty section. */
struct section_stream {
    struct bytes ready; /* the start of the contents; it grows, and never moves */
    uint64_t size;
    struct section_decoder *decoder;
};

/* The object must outlive the stream. After an error, the stream is empty. */
MUST_USE struct error *section_stream_init(struct section_stream *stream,
                                           const struct object *object,
                                           const struct section *section);
void section_stream_deinit(struct section_stream *stream);
/*
 * Decompresses up to offset `end`, or the section's end. On damage, `size` shrinks to what is
 * ready.
 */
bool section_stream_reach(struct section_stream *stream, uint64_t end);
