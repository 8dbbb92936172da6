#include "push/queue.h"

#include "base/gzip.h"

struct parcel *parcel_new(struct push_request *request, bool compress)
{
    struct parcel *parcel = xcalloc(1, sizeof(*parcel));
    parcel->request = *request;
    parcel->is_gzipped = compress;
    *request = (struct push_request){0};

    struct buffer *body = &parcel->request.body;
    if (compress) {
        AUTO_BUFFER struct buffer plain = *body;
        *body = (struct buffer){0};
        gzip_compress(body, buffer_bytes(&plain));
    }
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
