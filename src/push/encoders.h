/* Each protocol's entry points for the table in protocol.c, and the helpers that they share. */
#pragma once

#include "format/sample_types.h"
#include "push/protocol.h"

typedef void push_event_encoder(const struct profile *profile,
                                const struct resource_options *resource, const char *event,
                                push_requests *requests);

/* Calls `encode` for each event, with the stacks that a report would show. */
void push_each_event(push_event_encoder *encode, const struct profile *profile,
                     const struct resource_options *resource, push_requests *requests);

/* Splits samples into requests that fit a store's size limits. */
struct push_splitter {
    /*
     * Encodes `samples` into `request`, except for its `samples` member. False if it is too large.
     */
    bool (*encode)(void *context, struct sample_range samples, size_t max_depth,
                   struct push_request *request);
    void *context;
    size_t max_depth;
};

/* Halves the range until each part fits. A stack that is too large alone loses outer frames. */
void push_split(const struct push_splitter *splitter, struct sample_range samples,
                push_requests *requests);

void push_otlp_encode(const struct profile *profile, const struct resource_options *resource,
                      push_requests *requests);
bool push_otlp_is_retryable(long status);
void push_otlp_read_reply(struct bytes reply, struct push_remark *remark);

void push_pyroscope_encode(const struct profile *profile, const struct resource_options *resource,
                           push_requests *requests);
bool push_pyroscope_is_retryable(long status);
