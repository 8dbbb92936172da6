/*
 * Checksums and compression would stop nearly every mutation, so an input is one of two things.
 * A recording has its checksums repaired. Anything else describes a recording to be written:
 *   a table's kind, a count of values, the values as uleb, a uleb length and bytes: one row
 *   any other byte, a kind, a uleb length and bytes: one chunk, as it is
 */
#include <zlib.h>

#include "base/file.h"
#include "fuzz.h"
#include "profile/rows.h"

#define RECORDING_START "\x89HWK"

enum {
    FILE_HEADER_BYTES = 12
};

static void repair(struct buffer *file)
{
    uint32_t checksum = 0;
    for (struct cursor cursor = cursor_at(buffer_bytes(file), FILE_HEADER_BYTES);;) {
        size_t start = cursor.position;
        cursor_u8(&cursor);
        uint32_t packed_size = cursor_u32(&cursor);
        uint32_t size = cursor_u32(&cursor);
        cursor_skip(&cursor, MAX(packed_size, size / CHUNK_MAX_RATIO));
        size_t end = cursor.position;
        cursor_u32(&cursor);
        if (cursor.failed)
            return;

        checksum = crc32_z(checksum, file->data + start, end - start);
        memcpy(file->data + end, &checksum, sizeof(checksum));
    }
}

static struct bytes read_sized(struct cursor *cursor)
{
    uint64_t size = cursor_uleb(cursor);
    return cursor_bytes(cursor, MIN(size, cursor_left(cursor)));
}

static struct row read_row(struct cursor *cursor)
{
    struct row row = {0};
    size_t count = cursor_u8(cursor) % (ROW_MAX_COLUMNS + 1);
    for (size_t i = 0; i < count; i++)
        row.values[i] = cursor_uleb(cursor);
    row.bytes = read_sized(cursor);
    return row;
}

static void write_described(struct bytes description, struct buffer *file)
{
    CLEANUP(chunk_writer_deinit) struct chunk_writer chunks;
    CLEANUP(row_writer_deinit) struct row_writer rows = {0};
    chunk_writer_init(&chunks, -1);

    for (struct cursor cursor = cursor_over(description); cursor_left(&cursor);) {
        uint8_t kind = cursor_u8(&cursor);
        if (row_writer_is_due(&rows, kind))
            REQUIRE(!row_writer_emit(&rows, &chunks));
        if (kind > CHUNK_END && kind < CHUNK_KIND_COUNT) {
            struct row row = read_row(&cursor);
            row_writer_add(&rows, kind, &row);
        } else {
            kind = cursor_u8(&cursor);
            struct bytes contents = read_sized(&cursor);
            REQUIRE(!chunk_writer_add(&chunks, kind, &contents, 1));
        }
    }
    REQUIRE(!row_writer_emit(&rows, &chunks));
    buffer_append(file, chunks.pending.data, chunks.pending.size);
}

void fuzz_hwk(struct bytes input)
{
    AUTO_BUFFER struct buffer file = {0};
    size_t size = strlen(RECORDING_START);
    if (input.size >= size && !memcmp(input.data, RECORDING_START, size)) {
        buffer_append(&file, input.data, input.size);
        repair(&file);
    } else {
        write_described(input, &file);
    }
    fuzz_profile(buffer_bytes(&file));
}
