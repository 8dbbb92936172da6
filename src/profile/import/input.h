/* Reads a file or pipe a piece at a time, and unpacks it if it is gzip. Errors name no file. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum {
    INPUT_START_BYTES = 4,
    INPUT_MAX_UNPACKED_BYTES = 1 << 30,
};

struct input {
    int fd;
    struct buffer window; /* the bytes read so far; the caller may empty it */
    bool has_ended;

    struct z_stream_s *gzip; /* NULL for a file that is not gzip */
    struct buffer packed;    /* read, but not unpacked yet */
    bool is_inside_member;   /* a gzip member has begun and not ended */
    size_t unpacked;         /* bytes in all */
};

/* Reads no more than INPUT_START_BYTES. Call input_deinit() even if it fails. */
MUST_USE struct error *input_init(struct input *input, int fd);
void input_deinit(struct input *input);

/* Reads until the window has at least `size` bytes or the input has ended. */
MUST_USE struct error *input_fill(struct input *input, size_t size);
/* Reads the rest into the window; more than `limit` bytes is an error. */
MUST_USE struct error *input_read_all(struct input *input, size_t limit);

static inline struct bytes input_bytes(const struct input *input)
{
    return buffer_bytes(&input->window);
}
