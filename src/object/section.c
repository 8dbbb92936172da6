#include "object/section.h"

#include <elf.h>
#include <endian.h>
#include <errno.h>
#include <sys/mman.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/bytes.h"
#include "base/text.h"

#define MAX_UNPACKED_BYTES (UINT64_C(4) << 30)

enum {
    COMPRESSED_WITH_ZSTD = 2, /* older <elf.h> lacks ELFCOMPRESS_ZSTD */
    /* To the whole file's size, since one section may be as repetitive as it likes. */
    MAX_RATIO = 64,
    BYTES_FOR_ANY_FILE = 16 << 20,
    MAX_WHOLE_BYTES = 256 << 20, /* for section_contents() */
    READ_AHEAD_BYTES = 32 * 1024,
    MAX_STEP_BYTES = 1 << 30, /* zlib counts in 32 bits */
};

struct section_decoder {
    struct cursor packed;
    uint8_t *out;
    size_t capacity;
    ZSTD_DStream *zstd; /* NULL for zlib */
    z_stream zlib;
};

/* What came before SHF_COMPRESSED. */
static bool has_gnu_header(const struct section *section)
{
    return !strncmp(section->name, ".zdebug", strlen(".zdebug")) &&
           bytes_start_with(section->bytes, "ZLIB");
}

bool section_is_compressed(const struct section *section)
{
    return (section->flags & SHF_COMPRESSED) || has_gnu_header(section);
}

uint64_t section_max_unpacked(const struct object *object)
{
    return MIN(MAX(object->image.size * MAX_RATIO, BYTES_FOR_ANY_FILE), MAX_UNPACKED_BYTES);
}

static struct error *too_large(const struct section *section, uint64_t limit)
{
    return error_new("section %s expands past the limit of %s", section->name,
                     text_size(limit).text);
}

static uint32_t read_header(const struct object *object, const struct section *section,
                            struct cursor *cursor, uint64_t *size)
{
    if (has_gnu_header(section)) {
        cursor_accept(cursor, "ZLIB");
        *size = be64toh(cursor_u64(cursor));
        return ELFCOMPRESS_ZLIB;
    }

    uint32_t method = cursor_u32(cursor);
    cursor_skip(cursor, object->is_64_bit ? sizeof(uint32_t) : 0);
    *size = object->is_64_bit ? cursor_u64(cursor) : cursor_u32(cursor);
    cursor_seek(cursor, object->is_64_bit ? sizeof(Elf64_Chdr) : sizeof(Elf32_Chdr));
    return method;
}

struct error *section_stream_init(struct section_stream *stream, const struct object *object,
                                  const struct section *section)
{
    *stream = (struct section_stream){0};
    if (!section->bytes.data)
        return error_new("section %s is not in the file", section->name);
    if (!section_is_compressed(section)) {
        *stream = (struct section_stream){.ready = section->bytes, .size = section->bytes.size};
        return NULL;
    }

    uint64_t size;
    struct cursor packed = cursor_over(section->bytes);
    uint32_t method = read_header(object, section, &packed, &size);
    if (size > section_max_unpacked(object))
        return too_large(section, section_max_unpacked(object));
    if (packed.failed || (method != ELFCOMPRESS_ZLIB && method != COMPRESSED_WITH_ZSTD))
        return error_new("section %s does not decompress", section->name);
    if (!size)
        return NULL;

    /* Only the pages that are written take memory. */
    void *out = mmap(NULL, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (out == MAP_FAILED)
        return error_errno(errno, "no room for section %s", section->name);

    struct section_decoder *decoder = xmalloc(sizeof(*decoder));
    *decoder = (struct section_decoder){.packed = packed, .out = out, .capacity = size};
    if (method == COMPRESSED_WITH_ZSTD ? !(decoder->zstd = ZSTD_createDStream())
                                       : inflateInit(&decoder->zlib) != Z_OK)
        memory_exhausted();
    *stream = (struct section_stream){.ready = {out, 0}, .size = size, .decoder = decoder};
    return NULL;
}

void section_stream_deinit(struct section_stream *stream)
{
    struct section_decoder *decoder = stream->decoder;
    if (!decoder)
        return;

    if (decoder->zstd)
        ZSTD_freeDStream(decoder->zstd);
    else
        inflateEnd(&decoder->zlib);
    munmap(decoder->out, decoder->capacity);
    free(decoder);
    *stream = (struct section_stream){0};
}

/* Both advance `*ready` towards `end`, and return false on damage. */
static bool step_zstd(struct section_decoder *decoder, size_t *ready, size_t end)
{
    ZSTD_inBuffer in = {decoder->packed.data, decoder->packed.size, decoder->packed.position};
    ZSTD_outBuffer out = {decoder->out, end, *ready};
    if (ZSTD_isError(ZSTD_decompressStream(decoder->zstd, &out, &in)))
        return false;

    bool advanced = in.pos > decoder->packed.position || out.pos > *ready;
    cursor_seek(&decoder->packed, in.pos);
    *ready = out.pos;
    return advanced;
}

static bool step_zlib(struct section_decoder *decoder, size_t *ready, size_t end)
{
    z_stream *zlib = &decoder->zlib;
    zlib->next_in = decoder->packed.data + decoder->packed.position;
    zlib->avail_in = MIN(cursor_left(&decoder->packed), MAX_STEP_BYTES);
    zlib->next_out = decoder->out + *ready;
    zlib->avail_out = MIN(end - *ready, MAX_STEP_BYTES);
    int status = inflate(zlib, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END)
        return false;

    cursor_seek(&decoder->packed, zlib->next_in - decoder->packed.data);
    *ready = zlib->next_out - decoder->out;

    /* A section may hold several streams, one after the other. */
    return status == Z_OK || inflateReset(zlib) == Z_OK;
}

bool section_stream_reach(struct section_stream *stream, uint64_t end)
{
    end = MIN(end, stream->size);
    if (end <= stream->ready.size)
        return true;

    end = MIN(end + READ_AHEAD_BYTES, stream->size);
    while (stream->ready.size < end) {
        if (!(stream->decoder->zstd ? step_zstd : step_zlib)(stream->decoder, &stream->ready.size,
                                                             end)) {
            stream->size = stream->ready.size;
            return false;
        }
    }
    return true;
}

struct error *section_contents(const struct object *object, const struct section *section,
                               struct buffer *storage, struct bytes *contents)
{
    *contents = (struct bytes){0};
    CLEANUP(section_stream_deinit) struct section_stream stream = {0};
    TRY(section_stream_init(&stream, object, section));
    if (stream.decoder && stream.size > MAX_WHOLE_BYTES)
        return too_large(section, MAX_WHOLE_BYTES);
    if (!section_stream_reach(&stream, stream.size))
        return error_new("section %s does not decompress", section->name);

    if (stream.decoder)
        buffer_append(storage, stream.ready.data, stream.ready.size);
    *contents = stream.decoder ? buffer_bytes(storage) : stream.ready;
    return NULL;
}
