/* A store's URL, in parts. Only `origin` may be shown: any other part can hold a secret. */
#pragma once

#include "base/error.h"

struct address {
    char *origin;  /* "https://host:4318" */
    char *login;   /* "user:password" as it was written, or "" */
    char *path;    /* or "" */
    char *query;   /* without the "?", or "" */
    bool is_exact; /* a full URL, to which no request path is appended */
};

/* Takes http and https only. An error quotes nothing of `url`. */
MUST_USE struct error *address_parse(struct address *address, const char *url);
void address_deinit(struct address *address);

/* The URL for a request. `query` may be NULL. The caller frees the result. */
char *address_url(const struct address *address, const char *path, const char *query);
/* Decodes %NN into a new string; NULL if an escape is malformed or gives a NUL. */
char *address_unescape(const char *text);
