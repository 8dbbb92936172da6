/* Requests that wait for one store, oldest first. All zeros is empty. It has no lock of its own. */
#pragma once

#include "push/protocol.h"

/* A request in the queue. */
struct parcel {
    struct push_request request;
    bool is_gzipped;
    unsigned blamed_attempts; /* failures with verdict.may_blame_request; too many drop it */
    struct parcel *next;
};

/* Takes ownership of the request's members, and shrinks the body's allocation to fit. */
struct parcel *parcel_new(struct push_request *request, bool compress);
void parcel_free(struct parcel *parcel);
/* Its memory in bytes, which counts against the queue's limit. */
size_t parcel_size(const struct parcel *parcel);

struct parcel_queue {
    struct parcel *first;
    struct parcel *last;
};

void parcel_queue_append(struct parcel_queue *queue, struct parcel *parcel);
/* Inserts at the front, for a retry. */
void parcel_queue_put_back(struct parcel_queue *queue, struct parcel *parcel);
/* Removes the oldest; NULL if there is none. */
struct parcel *parcel_queue_take(struct parcel_queue *queue);
