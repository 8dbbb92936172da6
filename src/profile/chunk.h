/* The outer layer of a .hwk file: a header, then checksummed pieces of one zstd stream. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum {
    CHUNK_MAX_BYTES = 4 << 20, /* decompressed */
    CHUNK_MAX_RATIO = 64,      /* a chunk that compresses better is padded */
};

struct chunk_writer {
    int fd;
    struct ZSTD_CCtx_s *zstd;
    uint32_t checksum;
    struct buffer pending;
};

void chunk_writer_init(struct chunk_writer *writer, int fd);
void chunk_writer_deinit(struct chunk_writer *writer);
/* Queues a chunk that holds the parts one after the other. Each is entropy-coded on its own. */
MUST_USE struct error *chunk_writer_add(struct chunk_writer *writer, uint8_t kind,
                                        const struct bytes *parts, size_t part_count);
MUST_USE struct error *chunk_writer_flush(struct chunk_writer *writer);

struct chunk_reader {
    int fd;
    struct ZSTD_DCtx_s *zstd;
    uint32_t checksum;
    uint64_t position; /* where the chunk that was asked for last begins */
    struct buffer stored;
    struct buffer contents;
};

struct chunk {
    uint8_t kind;
    struct bytes contents; /* valid until the next chunk is read */
};

/*
 * Checks the file's header, of which `taken` was read from `fd` already. Errors name no file. Call
 * chunk_reader_deinit() in any case.
 */
MUST_USE struct error *chunk_reader_init(struct chunk_reader *reader, int fd, struct bytes taken);
void chunk_reader_deinit(struct chunk_reader *reader);
/* `*found` is false at the end of the file. */
MUST_USE struct error *chunk_reader_next(struct chunk_reader *reader, struct chunk *chunk,
                                         bool *found);
