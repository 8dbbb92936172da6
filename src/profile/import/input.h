/* A window on a file or pipe, unpacked if it is gzip. Errors name no file. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum {
    INPUT_START_BYTES = 4,
    INPUT_MAX_UNPACKED_BYTES = 1 << 30,
};

struct input {
    int fd;
    struct buffer window;
    size_t taken; /* how much of the window the caller is done with; the caller advances it */
    bool has_ended;

    struct z_stream_s *gzip;
    struct buffer packed;
    bool is_inside_member;
    size_t unpacked;
};

/* Reads no more than INPUT_START_BYTES. Call input_deinit() in any case. */
MUST_USE struct error *input_init(struct input *input, int fd);
void input_deinit(struct input *input);

/* Reads until input_bytes() has `size` bytes or the input has ended. Moves the window. */
MUST_USE struct error *input_fill(struct input *input, size_t size);
MUST_USE struct error *input_read_all(struct input *input, size_t limit);
/* Turns all that was read from iconv's `encoding` into UTF-8. */
MUST_USE struct error *input_recode(struct input *input, const char *encoding);

static inline struct bytes input_bytes(const struct input *input)
{
    return (struct bytes){input->window.data + input->taken, input->window.size - input->taken};
}
