/* What a store's reply means for the request, and how to say so without giving a secret away. */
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
    bool may_blame_request;     /* the store may well take others */
    char *reason;               /* NULL for a plain success; the caller frees it */
};

struct verdict verdict_of(const struct store *store, const struct http_reply *reply);
