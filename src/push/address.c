#include "push/address.h"

#include <ctype.h>

#include "base/buffer.h"

#define DIGITS "0123456789"

static struct error *check_host(const char *text)
{
    const char *port = text + strcspn(text, ":");
    if (*text == '[') {
        port = strchr(text, ']');
        if (!port++)
            return error_new("the URL's IPv6 address lacks its ']'");
    }
    if (port == text)
        return error_new("the URL names no host");
    if (!*port)
        return NULL;

    unsigned long number = strtoul(port + 1, NULL, 10);
    if (*port != ':' || port[1 + strspn(port + 1, DIGITS)] || !number || number > UINT16_MAX)
        return error_new("the URL's port must be a number from 1 to 65535");
    return NULL;
}

struct error *address_parse(struct address *address, const char *url)
{
    const char *scheme = strncasecmp(url, "https:", strlen("https:")) ? "http://" : "https://";
    if (strncasecmp(url, scheme, strlen(scheme)) != 0)
        return error_new("the URL must start with http:// or https://");
    for (const char *at = url; *at; at++) {
        if (*at == ' ' || *at == '\\' || iscntrl((uint8_t)*at))
            return error_new("the URL holds a space, a backslash or a control character");
    }

    const char *authority = url + strlen(scheme);
    const char *path = authority + strcspn(authority, "/?#");
    /* Otherwise the start of a password would be taken for a port, and its end for a path. */
    if (strchr(path, '@'))
        return error_new("the URL has '@' after '/', '?' or '#'; in a password, write these as "
                         "%%2F, %%3F and %%23, and in a path write '@' as %%40");

    const char *login_end = memrchr(authority, '@', path - authority);
    const char *host_start = login_end ? login_end + 1 : authority;
    AUTO_FREE char *host = xstrndup(host_start, path - host_start);
    TRY(check_host(host));

    const char *query = path + strcspn(path, "?#");
    *address = (struct address){
        .origin = xformat("%s%s", scheme, host),
        .login = xstrndup(authority, login_end ? login_end - authority : 0),
        .path = xstrndup(path, query - path),
        .query = *query == '?' ? xstrndup(query + 1, strcspn(query + 1, "#")) : xstrdup(""),
    };
    return NULL;
}

void address_deinit(struct address *address)
{
    free(address->origin);
    free(address->login);
    free(address->path);
    free(address->query);
}

static void append_path(struct buffer *url, const struct address *address, const char *path)
{
    if (address->is_exact) {
        buffer_text(url, *address->path ? address->path : "/");
        return;
    }

    size_t length = strlen(address->path);
    while (length && address->path[length - 1] == '/')
        length--;
    /* A store's own pages often give the whole URL. */
    size_t own = strlen(path);
    if (length >= own && !strncmp(address->path + length - own, path, own))
        length -= own;
    buffer_append(url, address->path, length);
    buffer_text(url, path);
}

char *address_url(const struct address *address, const char *path, const char *query)
{
    AUTO_BUFFER struct buffer url = {0};
    const char *host = strrchr(address->origin, '/') + 1;
    buffer_append(&url, address->origin, host - address->origin);
    for (const char *at = address->login; *at; at++)
        buffer_format(&url, *at == '@' ? "%%%02X" : "%c", *at);
    buffer_format(&url, "%s%s", *address->login ? "@" : "", host);

    append_path(&url, address, path);
    if (*address->query)
        buffer_format(&url, "?%s", address->query);
    if (query)
        buffer_format(&url, "%c%s", *address->query ? '&' : '?', query);
    return xstrdup(buffer_string(&url));
}

char *address_unescape(const char *text)
{
    AUTO_BUFFER struct buffer out = {0};
    for (; *text; text++) {
        uint8_t byte = *text;
        if (byte == '%') {
            if (!isxdigit((uint8_t)text[1]) || !isxdigit((uint8_t)text[2]))
                return NULL;
            byte = strtoul((char[]){text[1], text[2], 0}, NULL, 16);
            text += 2;
        }
        if (!byte)
            return NULL;
        buffer_u8(&out, byte);
    }
    return xstrdup(buffer_string(&out));
}
