#include "profile/import/input.h"

#include <errno.h>
#include <unistd.h>
#include <zlib.h>

#include "base/bytes.h"

#define GZIP_START "\x1f\x8b"

enum {
    STEP_BYTES = 128 * 1024,
    GZIP_WINDOW_BITS = MAX_WBITS + 16, /* zlib's way to expect a gzip header */
    MIB_BITS = 20,
};

static struct error *read_some(struct input *input, struct buffer *out, size_t size)
{
    ssize_t got = TEMP_FAILURE_RETRY(read(input->fd, buffer_reserve(out, size), size));
    if (got < 0)
        return error_errno(errno, "reading failed");
    out->size += got;
    input->has_ended = !got;
    return NULL;
}

static void begin_gzip(struct input *input)
{
    input->packed = input->window;
    input->window = (struct buffer){0};
    buffer_reserve(&input->window, STEP_BYTES);
    input->has_ended = false;

    input->gzip = xcalloc(1, sizeof(*input->gzip));
    input->gzip->next_in = input->packed.data;
    input->gzip->avail_in = input->packed.size;
    if (inflateInit2(input->gzip, GZIP_WINDOW_BITS) != Z_OK)
        memory_exhausted();
}

struct error *input_init(struct input *input, int fd)
{
    *input = (struct input){.fd = fd};
    struct buffer *start = &input->window;
    while (start->size < INPUT_START_BYTES && !input->has_ended)
        TRY(read_some(input, start, INPUT_START_BYTES - start->size));
    if (bytes_start_with(buffer_bytes(start), GZIP_START))
        begin_gzip(input);
    return NULL;
}

void input_deinit(struct input *input)
{
    if (input->gzip)
        inflateEnd(input->gzip);
    free(input->gzip);
    buffer_deinit(&input->window);
    buffer_deinit(&input->packed);
}

static struct error *unpack_some(struct input *input)
{
    z_stream *gzip = input->gzip;
    if (!gzip->avail_in) {
        input->packed.size = 0;
        TRY(read_some(input, &input->packed, STEP_BYTES));
        if (input->has_ended)
            return input->is_inside_member ? error_new("its gzip data is cut off") : NULL;
        gzip->next_in = input->packed.data;
        gzip->avail_in = input->packed.size;
    }

    gzip->next_out = buffer_reserve(&input->window, STEP_BYTES);
    gzip->avail_out = STEP_BYTES;
    int status = inflate(gzip, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END)
        return error_new("its gzip data is damaged (%s)", gzip->msg ?: zError(status));
    input->is_inside_member = status == Z_OK;
    if (!input->is_inside_member)
        inflateReset(gzip);

    input->window.size += STEP_BYTES - gzip->avail_out;
    input->unpacked += STEP_BYTES - gzip->avail_out;
    if (input->unpacked > INPUT_MAX_UNPACKED_BYTES)
        return error_new("it unpacks to more than the limit of %d MiB; pipe it through zcat",
                         INPUT_MAX_UNPACKED_BYTES >> MIB_BITS);
    return NULL;
}

struct error *input_fill(struct input *input, size_t size)
{
    while (input->window.size < size && !input->has_ended)
        TRY(input->gzip ? unpack_some(input) : read_some(input, &input->window, STEP_BYTES));
    return NULL;
}

struct error *input_read_all(struct input *input, size_t limit)
{
    TRY(input_fill(input, limit + 1));
    if (input->window.size > limit)
        return error_new("it %s more than the limit of %zu MiB",
                         input->gzip ? "unpacks to" : "holds", limit >> MIB_BITS);
    return NULL;
}
