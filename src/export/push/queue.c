#include "export/push/queue.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
    GZIP_MEMORY_LEVEL = 8,
};

static void gzip(struct buffer *body)
{
    z_stream stream = {.next_in = body->data, .avail_in = body->size};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                     GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY))
        memory_exhausted();

    struct buffer packed = {0};
    stream.avail_out = deflateBound(&stream, body->size);
    stream.next_out = buffer_reserve(&packed, stream.avail_out);
    deflate(&stream, Z_FINISH);
    packed.size = stream.total_out;
    deflateEnd(&stream);

    buffer_deinit(body);
    *body = packed;
}

struct parcel *parcel_new(struct push_request *request, bool compress)
{
    struct parcel *parcel = xcalloc(1, sizeof(*parcel));
    parcel->request = *request;
    parcel->is_gzipped = compress;
    *request = (struct push_request){0};

    struct buffer *body = &parcel->request.body;
    if (compress)
        gzip(body);
    body->capacity = MAX(body->size, 1);
    body->data = xreallocarray(body->data, body->capacity, 1);
    return parcel;
}

void parcel_free(struct parcel *parcel)
{
    push_request_deinit(&parcel->request);
    free(parcel);
}

size_t parcel_size(const struct parcel *parcel)
{
    const struct push_request *request = &parcel->request;
    return sizeof(*parcel) + request->body.size + (request->query ? strlen(request->query) : 0);
}

void parcel_queue_append(struct parcel_queue *queue, struct parcel *parcel)
{
    parcel->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = parcel;
    queue->last = parcel;
}

void parcel_queue_put_back(struct parcel_queue *queue, struct parcel *parcel)
{
    parcel->next = queue->first;
    queue->first = parcel;
    if (!parcel->next)
        queue->last = parcel;
}

struct parcel *parcel_queue_take(struct parcel_queue *queue)
{
    struct parcel *parcel = queue->first;
    if (parcel)
        queue->first = parcel->next;
    return parcel;
}
