#include "push/http.h"

#include "base/clock.h"

enum {
    MAX_RETRY_AFTER_SECONDS = 3600,
    POLL_MS = 1000,
    FIRST_FINAL_STATUS = 200,
};

/* By number, since the library that is loaded may be newer than its headers here. */
#define OPTION_QUICK_EXIT ((CURLoption)322)
#define MULTI_OPTION_QUICK_EXIT ((CURLMoption)21)

struct http_client {
    const struct curl_library *curl;
    const struct store *store;
    int cancel_fd;
    CURLM *multi;
    CURL *easy;

    /* Of the request under way. */
    struct http_reply *reply;
    bool has_whole_head;
    char detail[CURL_ERROR_SIZE];
};

void http_reply_deinit(struct http_reply *reply)
{
    free(reply->failure);
    buffer_deinit(&reply->body);
}

/* Retry-After holds seconds or a date. */
static uint64_t parse_retry_after(const struct curl_library *curl, const char *text)
{
    char *end;
    int64_t seconds = strtoll(text, &end, 10);
    if (end == text || end[strspn(end, " \t\r\n")])
        seconds = curl->getdate(text, NULL) - time(NULL);
    return seconds > 0 ? MIN(seconds, MAX_RETRY_AFTER_SECONDS) * NS_PER_SECOND : 0;
}

static const char *skip_prefix(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

/* It gets the head of each interim reply too, and after the body any trailers. */
static size_t take_header(char *data, size_t size, size_t count, void *context)
{
    struct http_client *client = context;
    AUTO_FREE char *line = xstrndup(data, size * count);

    const char *retry_after = skip_prefix(line, "Retry-After:");
    if (retry_after)
        client->reply->retry_after_ns = parse_retry_after(client->curl, retry_after);
    else if (skip_prefix(line, "HTTP/"))
        client->has_whole_head = false;
    else if (!strcmp(line, "\r\n") || !strcmp(line, "\n"))
        client->has_whole_head = true;
    return size * count;
}

/* Taking less than was offered ends the transfer, with CURLE_WRITE_ERROR. */
static size_t take_body(char *data, size_t size, size_t count, void *context)
{
    struct buffer *body = &((struct http_client *)context)->reply->body;
    size_t taken = MIN(size * count, HTTP_MAX_REPLY_BYTES - body->size);
    buffer_append(body, data, taken);
    return taken;
}

#define SET(option, value) client->curl->easy_setopt(client->easy, option, value)

static void configure(struct http_client *client)
{
    const struct store *store = client->store;
    SET(CURLOPT_NOSIGNAL, 1L);
    SET(CURLOPT_USERAGENT, "hotwick/" HOTWICK_VERSION);
    SET(CURLOPT_TIMEOUT_MS, (long)MIN((store->timeout_ns + NS_PER_MS - 1) / NS_PER_MS, INT32_MAX));
    SET(CURLOPT_TCP_KEEPALIVE, 1L);
    SET(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    SET(CURLOPT_ERRORBUFFER, client->detail);
    SET(CURLOPT_HEADERFUNCTION, take_header);
    SET(CURLOPT_HEADERDATA, client);
    SET(CURLOPT_WRITEFUNCTION, take_body);
    SET(CURLOPT_WRITEDATA, client);
    /*
     * Or a name server that does not answer would hold up the exit. The option came in 7.87 and
     * later moved to the multi handle; a library ignores the one that it does not know.
     */
    SET(OPTION_QUICK_EXIT, 1L);
    client->curl->multi_setopt(client->multi, MULTI_OPTION_QUICK_EXIT, 1L);

    if (store->files[STORE_CA_FILE]) {
        SET(CURLOPT_CAINFO, store->files[STORE_CA_FILE]);
        SET(CURLOPT_CAPATH, NULL);
    }
    SET(CURLOPT_SSLCERT, store->files[STORE_CERTIFICATE_FILE]);
    SET(CURLOPT_SSLKEY, store->files[STORE_KEY_FILE]);
    /*
     * Without a pass phrase, OpenSSL would ask at the terminal for an encrypted key's. With one,
     * GnuTLS would refuse a plain key.
     */
    if (!strstr(client->curl->version(), "GnuTLS"))
        SET(CURLOPT_KEYPASSWD, "");
}

struct http_client *http_client_new(const struct curl_library *curl, const struct store *store,
                                    int cancel_fd)
{
    struct http_client *client = xmalloc(sizeof(*client));
    *client = (struct http_client){.curl = curl,
                                   .store = store,
                                   .cancel_fd = cancel_fd,
                                   .multi = curl->multi_init(),
                                   .easy = curl->easy_init()};
    if (!client->multi || !client->easy)
        memory_exhausted();
    configure(client);
    return client;
}

void http_client_free(struct http_client *client)
{
    if (!client)
        return;
    client->curl->easy_cleanup(client->easy);
    client->curl->multi_cleanup(client->multi);
    free(client);
}

static void add_header(const struct http_client *client, struct curl_slist **list, const char *line)
{
    *list = client->curl->slist_append(*list, line);
    if (!*list)
        memory_exhausted();
}

static struct curl_slist *list_headers(const struct http_client *client,
                                       const struct parcel *parcel)
{
    struct curl_slist *list = NULL;
    AUTO_FREE char *type = xformat("Content-Type: %s", parcel->request.content_type);
    add_header(client, &list, type);
    /* Without this, libcurl waits for a "100 Continue" before a large body. */
    add_header(client, &list, "Expect:");
    if (parcel->is_gzipped)
        add_header(client, &list, "Content-Encoding: gzip");
    vector_for_each (header, &client->store->headers)
        add_header(client, &list, *header);
    return list;
}

static CURLcode transfer(struct http_client *client)
{
    const struct curl_library *curl = client->curl;
    for (int running; !curl->multi_perform(client->multi, &running);) {
        int queued;
        const CURLMsg *message = curl->multi_info_read(client->multi, &queued);
        if (message)
            return message->data.result;

        struct curl_waitfd cancel = {client->cancel_fd, CURL_WAIT_POLLIN, 0};
        if (!running || curl->multi_poll(client->multi, &cancel, 1, POLL_MS, NULL) ||
            cancel.revents)
            break;
    }
    return CURLE_ABORTED_BY_CALLBACK;
}

/* libcurl's own account may quote a URL, with its password, so only known kinds are passed on. */
static char *describe_failure(const struct http_client *client, CURLcode code)
{
    const char *summary = client->curl->easy_strerror(code);
    const char *detail = *client->detail && !strchr(client->detail, '@') ? client->detail : summary;
    long proxy_status = 0;
    client->curl->easy_getinfo(client->easy, CURLINFO_HTTP_CONNECTCODE, &proxy_status);
    if (proxy_status >= 300)
        return xformat("the proxy answered %ld", proxy_status);

    switch (code) {
    case CURLE_OK:
    case CURLE_PARTIAL_FILE:
        return xstrdup("the reply was cut off");
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
        return xstrdup("the reply is not HTTP (is this the store's port for gRPC or for TLS?)");
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE: /* as on a machine without ca-certificates */
        return xformat("%s (--ca-file names the authority to trust)", detail);
    case CURLE_SSL_CONNECT_ERROR:
        return xformat("%s (if this port has no TLS, use http://)", detail);
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_SSL_CERTPROBLEM:
        return xstrdup(detail);
    default:
        return xstrdup(summary);
    }
}

static void read_outcome(const struct http_client *client, CURLcode code, struct http_reply *reply)
{
    client->curl->easy_getinfo(client->easy, CURLINFO_RESPONSE_CODE, &reply->status);
    /* libcurl takes a connection that closes among the headers for a success. */
    if (!client->has_whole_head || reply->status < FIRST_FINAL_STATUS) {
        reply->failure = describe_failure(client, code);
        return;
    }

    const char *type = NULL;
    client->curl->easy_getinfo(client->easy, CURLINFO_CONTENT_TYPE, &type);
    reply->is_web_page = reply->body.size && type && skip_prefix(type, "text/html");
    reply->is_too_large = code == CURLE_WRITE_ERROR;
    reply->is_cut = code != CURLE_OK;
}

void http_post(struct http_client *client, const struct parcel *parcel, struct http_reply *reply)
{
    const struct curl_library *curl = client->curl;
    const struct push_request *request = &parcel->request;
    AUTO_FREE char *url = address_url(&client->store->address, request->path, request->query);
    struct curl_slist *headers = list_headers(client, parcel);
    SET(CURLOPT_URL, url);
    SET(CURLOPT_HTTPHEADER, headers);
    SET(CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
    SET(CURLOPT_POSTFIELDS, request->body.data);

    *reply = (struct http_reply){0};
    client->reply = reply;
    client->has_whole_head = false;
    client->detail[0] = 0;
    CURLcode code =
        curl->multi_add_handle(client->multi, client->easy) ? CURLE_FAILED_INIT : transfer(client);
    read_outcome(client, code, reply);

    curl->multi_remove_handle(client->multi, client->easy);
    curl->slist_free_all(headers);
}
