/* The upload protocols of profile stores. A new one is a file, and a row in protocol.c. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "format/resource.h"

/* One POST. It owns its members. */
struct push_request {
    char *path;  /* appended to the base address: "/ingest" */
    char *query; /* percent-encoded and without the "?", or NULL */
    char *content_type;
    struct buffer body;
    uint64_t samples; /* in this request, for the delivery counters */
};

typedef VECTOR(struct push_request) push_requests;

void push_request_deinit(struct push_request *request);

/* Rejections and warnings in a successful reply, such as OTLP's partial success. */
struct push_remark {
    uint64_t rejected_profiles;
    char *message; /* untrusted, or NULL; the caller frees it */
};

struct push_protocol {
    const char *name; /* as in --push NAME=URL; NULL ends the table */
    bool takes_gzip;  /* the sender may compress the body, and say so in Content-Encoding */
    /* Appends requests that carry all of the profile, each within the store's default limits. */
    void (*encode)(const struct profile *profile, const struct resource_options *resource,
                   push_requests *requests);
    /* Whether a request that got this HTTP status should be sent again. */
    bool (*is_retryable)(long status);
    /* Parses the untrusted body of a successful reply. May be NULL. */
    void (*read_reply)(struct bytes reply, struct push_remark *remark);
    size_t max_labels; /* later ones are left out; 0 for no limit */
};

extern const struct push_protocol push_protocols[];
