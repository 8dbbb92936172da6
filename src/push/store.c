#include "push/store.h"

#include <ctype.h>

enum {
    MAX_HEADERS = 100,
    MAX_HEADER_BYTES = 16 * 1024,
};

static const char *const body_headers[] = {"Content-Type", "Content-Length", "Content-Encoding",
                                           "Transfer-Encoding"};
static const char *const proxy_variables[] = {"http_proxy", "https_proxy", "HTTPS_PROXY",
                                              "all_proxy", "ALL_PROXY"};

void store_deinit(struct store *store)
{
    address_deinit(&store->address);
    vector_for_each (header, &store->headers)
        free(*header);
    vector_deinit(&store->headers);
}

static struct error *check_header(const char *name, const char *value)
{
    if (!*name)
        return error_new("the header has no name");
    for (const char *at = name; *at; at++) {
        if (!isalnum((uint8_t)*at) && !strchr("!#$%&*+-.^_`|~", *at))
            return error_new("the header's name holds a space, a quote or another character that "
                             "HTTP does not allow there");
    }
    for (size_t i = 0; i < ARRAY_SIZE(body_headers); i++) {
        if (!strcasecmp(name, body_headers[i]))
            return error_new("hotwick sets %s itself", body_headers[i]);
    }

    if (!*value)
        return error_new("the header has no value");
    if (strlen(name) + strlen(value) > MAX_HEADER_BYTES)
        return error_new("the header is longer than %d bytes", MAX_HEADER_BYTES);
    for (const char *at = value; *at; at++) {
        if (iscntrl((uint8_t)*at) && *at != '\t')
            return error_new("the header's value holds a line break or another control character");
    }
    return NULL;
}

struct error *store_set_header(struct store *store, const char *name, const char *value)
{
    TRY(check_header(name, value));

    AUTO_FREE char *line = xformat("%s: %s", name, value);
    vector_for_each (header, &store->headers) {
        if (!strncasecmp(*header, line, strlen(name) + 1)) {
            free(*header);
            *header = TAKE(line);
            return NULL;
        }
    }
    if (store->headers.count == MAX_HEADERS)
        return error_new("a store takes at most %d headers", MAX_HEADERS);
    vector_push(&store->headers, TAKE(line));
    return NULL;
}

static void list_proxy_secrets(struct secrets *secrets)
{
    for (size_t i = 0; i < ARRAY_SIZE(proxy_variables); i++) {
        const char *proxy = getenv(proxy_variables[i]);
        const char *end = proxy ? strrchr(proxy, '@') : NULL;
        if (!end)
            continue;
        AUTO_FREE char *front = xstrndup(proxy, end - proxy);
        const char *slashes = strstr(front, "//");
        secrets_add_login(secrets, slashes ? slashes + 2 : front);
    }
}

void store_list_secrets(const struct store *store, struct secrets *secrets)
{
    vector_for_each (header, &store->headers)
        secrets_add(secrets, strchr(*header, ' ') + 1);
    secrets_add_login(secrets, store->address.login);
    secrets_add(secrets, store->address.query);
    if (strlen(store->address.path) > 1)
        secrets_add(secrets, store->address.path + 1);
    list_proxy_secrets(secrets);
}
