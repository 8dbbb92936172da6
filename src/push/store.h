/* Where one store is, and how to speak to it. Errors quote no part of a URL or a header. */
#pragma once

#include "push/address.h"
#include "push/protocol.h"
#include "push/secrets.h"

enum store_file {
    STORE_CA_FILE,
    STORE_CERTIFICATE_FILE,
    STORE_KEY_FILE,
    STORE_FILES,
};

struct store {
    const struct push_protocol *protocol;
    struct address address;
    VECTOR(char *) headers;         /* "Name: value" */
    const char *files[STORE_FILES]; /* paths or NULL; borrowed */
    uint64_t timeout_ns;            /* for one request; 0 for none */
    uint64_t queue_bytes;
    bool compresses;
    bool shows_replies; /* quote the store's words even if they could echo a secret */
};

void store_deinit(struct store *store);

/* Replaces an earlier header of that name. Neither part has spaces around it. */
MUST_USE struct error *store_set_header(struct store *store, const char *name, const char *value);
/* Adds all that requests to this store may carry, and nobody should read. */
void store_list_secrets(const struct store *store, struct secrets *secrets);
