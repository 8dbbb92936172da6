/* Requests that wait for one store, oldest first. All zeros is empty. It has no lock of its own. */
#pragma once

#include "push/protocol.h"

struct parcel {
    struct push_request request;
    bool is_gzipped;
    unsigned blamed_attempts; /* failures that may be this request's fault */
    struct parcel *next;
};

/* Takes over the request's members. The body ends up in a block of just its size. */
struct parcel *parcel_new(struct push_request *request, bool compress);
void parcel_free(struct parcel *parcel);
/* The memory that it takes. */
size_t parcel_size(const struct parcel *parcel);

struct parcel_queue {
    struct parcel *first;
    struct parcel *last;
};

void parcel_queue_append(struct parcel_queue *queue, struct parcel *parcel);
void parcel_queue_put_back(struct parcel_queue *queue, struct parcel *parcel);
/* Removes the oldest; NULL if there is none. */
struct parcel *parcel_queue_take(struct parcel_queue *queue);
