/* One profile store's URL, protocol and settings. Errors quote no part of a URL or a header. */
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
    bool shows_replies; /* log the text of replies even if it could echo a secret */
};

void store_deinit(struct store *store);

/* Replaces an earlier header of that name. The caller has trimmed `name` and `value`. */
MUST_USE struct error *store_set_header(struct store *store, const char *name, const char *value);
/* Adds the credentials that requests to this store may carry to `secrets`. */
void store_list_secrets(const struct store *store, struct secrets *secrets);
