/*
 * Classifies a store's reply as delivered, to be retried or refused, with a reason that holds no
 * secret.
 */
#pragma once

#include "push/http.h"

enum verdict_kind {
    VERDICT_DELIVERED,
    VERDICT_RETRY,
    VERDICT_REFUSED,
};

struct verdict {
    enum verdict_kind kind;
    uint64_t retry_after_ns;
    uint64_t rejected_profiles; /* of a request that was delivered */
    bool may_blame_request;     /* this request may be the cause, and not an outage */
    char *reason;               /* NULL for a plain success; the caller frees it */
};

struct verdict verdict_of(const struct store *store, const struct http_reply *reply);
