/* POST requests to one store, over a persistent connection. One thread uses it at a time. */
#pragma once

#include "push/curl.h"
#include "push/queue.h"
#include "push/store.h"

enum {
    HTTP_MAX_REPLY_BYTES = 4 << 20 /* as OTLP recommends */
};

struct http_reply {
    char *failure; /* why no status and headers came, in words that hold no secret; or NULL */
    long status;
    uint64_t retry_after_ns; /* 0 if the store names no time */
    struct buffer body;      /* untrusted; only its first part is kept */
    bool is_cut;             /* the body ended early */
    bool is_too_large;
    bool is_web_page;
};

void http_reply_deinit(struct http_reply *reply);

struct http_client;

/* Borrows `curl` and `store`. A request ends early once `cancel_fd` is readable. */
struct http_client *http_client_new(const struct curl_library *curl, const struct store *store,
                                    int cancel_fd);
void http_client_free(struct http_client *client);

/* Follows no redirect, since that would carry the headers to another server. */
void http_post(struct http_client *client, const struct parcel *parcel, struct http_reply *reply);
