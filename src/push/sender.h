/*
 * Delivers profiles to one store, in order, from a bounded queue and on a thread of its own. Any
 * thread may call these functions; none of them waits for the store.
 */
#pragma once

#include "push/curl.h"
#include "push/store.h"

/* Each submitted sample is counted in exactly one of the first four members. */
struct sender_counts {
    uint64_t delivered_samples;
    uint64_t queued_samples;
    uint64_t dropped_samples; /* for lack of room in the queue */
    uint64_t refused_samples;

    uint64_t delivered_requests;
    uint64_t queued_requests;
    uint64_t dropped_requests;
    uint64_t refused_requests;

    uint64_t delivered_bytes;
    uint64_t queued_bytes;
    uint64_t failed_attempts; /* after which a request went back into the queue */
    uint64_t rejected_profiles;
    uint64_t last_delivery_unix_seconds;
};

/* May be called on any thread. A problem that persists is logged once a minute. */
typedef void sender_log(bool is_warning, const char *text);

struct sender;

/* Borrows `curl` and `store`. */
MUST_USE struct error *sender_start(const struct curl_library *curl, const struct store *store,
                                    sender_log *log, struct sender **sender);
/* Abandons the request under way. It stays counted as queued. */
void sender_stop(struct sender *sender);
void sender_free(struct sender *sender);

/* Encodes on the calling thread. If the queue is full, the oldest requests are dropped. */
void sender_submit(struct sender *sender, const struct profile *profile,
                   const struct resource_options *resource);
/* Shortens the back-off between attempts, for the flush at exit. Retry-After still holds. */
void sender_hurry(struct sender *sender);
/* Whether something is queued that may be sent before the monotonic clock reaches `deadline_ns`. */
bool sender_has_work(struct sender *sender, uint64_t deadline_ns);
struct sender_counts sender_count(struct sender *sender);
