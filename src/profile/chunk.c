#include "profile/chunk.h"

#include <errno.h>
#include <zlib.h>
#include <zstd.h>

#include "base/file.h"
#include "profile/profile.h"

#define MAGIC "\x89HWK\r\n\x1a\n"

enum {
    MAGIC_BYTES = sizeof(MAGIC) - 1,
    MAX_PACKED_BYTES = CHUNK_MAX_BYTES + CHUNK_MAX_BYTES / 16,
    /* These keep the compressor near 1 MB. */
    ZSTD_LEVEL = 1,
    WINDOW_LOG = 19,
    HASH_LOG = 15,
    MAX_WINDOW_LOG = 23,
    /* A shorter part does not pay for a zstd block of its own. */
    MIN_BLOCK_BYTES = 128,
};

struct __attribute__((packed)) chunk_header {
    uint8_t kind;
    uint32_t packed_size;
    uint32_t size;
};

/* Padding bounds what a file can make its reader allocate by a multiple of the file's size. */
static size_t padding_of(const struct chunk_header *header)
{
    return MAX(header->size / CHUNK_MAX_RATIO, header->packed_size) - header->packed_size;
}

/* Each checksum seeds the next, so that a missing or repeated chunk is noticed too. */
static uint32_t next_checksum(uint32_t previous, const uint8_t *bytes, size_t size)
{
    return crc32_z(previous, bytes, size);
}

void chunk_writer_init(struct chunk_writer *writer, int fd)
{
    *writer = (struct chunk_writer){.fd = fd, .zstd = ZSTD_createCCtx()};
    if (!writer->zstd)
        memory_exhausted();
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_windowLog, WINDOW_LOG);
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_hashLog, HASH_LOG);
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_chainLog, HASH_LOG);

    uint32_t version = PROFILE_FORMAT_VERSION;
    buffer_append(&writer->pending, MAGIC, MAGIC_BYTES);
    buffer_append(&writer->pending, &version, sizeof(version));
}

void chunk_writer_deinit(struct chunk_writer *writer)
{
    ZSTD_freeCCtx(writer->zstd);
    buffer_deinit(&writer->pending);
}

static struct error *compress_part(struct chunk_writer *writer, struct bytes part, bool end_block)
{
    ZSTD_inBuffer input = {part.data, part.size, 0};
    size_t unflushed;
    do {
        size_t room = ZSTD_compressBound(part.size);
        ZSTD_outBuffer output = {buffer_reserve(&writer->pending, room), room, 0};
        unflushed = ZSTD_compressStream2(writer->zstd, &output, &input,
                                         end_block ? ZSTD_e_flush : ZSTD_e_continue);
        if (ZSTD_isError(unflushed))
            return error_new("compression failed: %s", ZSTD_getErrorName(unflushed));
        writer->pending.size += output.pos;
    } while (input.pos < input.size || (end_block && unflushed));
    return NULL;
}

struct error *chunk_writer_add(struct chunk_writer *writer, uint8_t kind, const struct bytes *parts,
                               size_t part_count)
{
    size_t size = 0;
    for (size_t i = 0; i < part_count; i++)
        size += parts[i].size;
    if (size > CHUNK_MAX_BYTES)
        return error_new("a chunk of %zu bytes is over the limit of %d", size, CHUNK_MAX_BYTES);

    struct buffer *out = &writer->pending;
    size_t start = out->size;
    struct chunk_header header = {.kind = kind, .size = size};
    buffer_append(out, &header, sizeof(header));
    for (size_t i = 0; i < part_count; i++)
        TRY(compress_part(writer, parts[i],
                          parts[i].size >= MIN_BLOCK_BYTES || i + 1 == part_count));

    header.packed_size = out->size - start - sizeof(header);
    memcpy(out->data + start, &header, sizeof(header));
    for (size_t i = padding_of(&header); i; i--)
        buffer_u8(out, 0);

    writer->checksum = next_checksum(writer->checksum, out->data + start, out->size - start);
    buffer_append(out, &writer->checksum, sizeof(writer->checksum));
    return NULL;
}

struct error *chunk_writer_flush(struct chunk_writer *writer)
{
    size_t size = writer->pending.size;
    writer->pending.size = 0;
    return file_write_all(writer->fd, writer->pending.data, size);
}

/* Reads until `stored` holds `size` bytes, or the file ends. */
static struct error *fill(struct chunk_reader *reader, size_t size)
{
    while (reader->stored.size < size) {
        size_t missing = size - reader->stored.size;
        ssize_t got = read(reader->fd, buffer_reserve(&reader->stored, missing), missing);
        if (got < 0 && errno != EINTR)
            return error_errno(errno, "reading failed");
        if (!got)
            break;
        reader->stored.size += MAX(got, 0);
    }
    return NULL;
}

struct error *chunk_reader_init(struct chunk_reader *reader, int fd, struct bytes taken)
{
    *reader = (struct chunk_reader){.fd = fd, .zstd = ZSTD_createDCtx()};
    if (!reader->zstd)
        memory_exhausted();
    ZSTD_DCtx_setParameter(reader->zstd, ZSTD_d_windowLogMax, MAX_WINDOW_LOG);

    buffer_append(&reader->stored, taken.data, taken.size);
    TRY(fill(reader, MAGIC_BYTES + sizeof(uint32_t)));
    struct bytes start = buffer_bytes(&reader->stored);
    if (!start.size)
        return error_new("it is empty, not a hotwick recording");
    if (memcmp(start.data, MAGIC, MIN(start.size, MAGIC_BYTES)) != 0)
        return error_new("it is not a hotwick recording; 'hotwick record' makes one");

    struct cursor cursor = cursor_at(start, MAGIC_BYTES);
    uint32_t version = cursor_u32(&cursor);
    if (cursor.failed)
        return error_new("it is cut off inside its header");
    if (version != PROFILE_FORMAT_VERSION)
        return error_new("it has format version %u, and this hotwick reads version %d; "
                         "it is damaged or needs a newer hotwick",
                         version, PROFILE_FORMAT_VERSION);
    return NULL;
}

void chunk_reader_deinit(struct chunk_reader *reader)
{
    ZSTD_freeDCtx(reader->zstd);
    buffer_deinit(&reader->stored);
    buffer_deinit(&reader->contents);
}

static struct error *decompress(struct chunk_reader *reader, const struct chunk_header *header)
{
    /* One spare byte shows up a chunk that holds more than it says. */
    size_t room = header->size + 1;
    ZSTD_inBuffer input = {reader->stored.data + sizeof(*header), header->packed_size, 0};
    ZSTD_outBuffer output = {buffer_reserve(&reader->contents, room), room, 0};
    while (input.pos < input.size && output.pos < room) {
        size_t result = ZSTD_decompressStream(reader->zstd, &output, &input);
        if (ZSTD_isError(result))
            return error_new("a chunk is damaged (%s)", ZSTD_getErrorName(result));
    }
    return output.pos == header->size ? NULL : error_new("a chunk is damaged (wrong size)");
}

struct error *chunk_reader_next(struct chunk_reader *reader, struct chunk *chunk, bool *found)
{
    reader->position += reader->stored.size;
    reader->stored.size = 0;

    struct chunk_header header;
    TRY(fill(reader, sizeof(header)));
    *found = reader->stored.size;
    if (!*found)
        return NULL;
    struct cursor cursor = cursor_over(buffer_bytes(&reader->stored));
    cursor_read(&cursor, &header, sizeof(header));
    if (header.size > CHUNK_MAX_BYTES || header.packed_size > MAX_PACKED_BYTES)
        return error_new("a chunk is damaged, or over the limit of %d bytes", CHUNK_MAX_BYTES);

    size_t covered = sizeof(header) + header.packed_size + padding_of(&header);
    TRY(fill(reader, covered + sizeof(reader->checksum)));
    cursor = cursor_at(buffer_bytes(&reader->stored), covered);
    uint32_t checksum = cursor_u32(&cursor);
    if (cursor.failed)
        return error_new("the file is cut off");
    reader->checksum = next_checksum(reader->checksum, reader->stored.data, covered);
    if (checksum != reader->checksum)
        return error_new("a chunk is damaged (wrong checksum)");

    TRY(decompress(reader, &header));
    *chunk = (struct chunk){header.kind, {reader->contents.data, header.size}};
    return NULL;
}
