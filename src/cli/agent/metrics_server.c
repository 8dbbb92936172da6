#include "cli/agent/metrics_server.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/thread.h"

#define CLIENT_PATIENCE_NS (5 * NS_PER_SECOND)

enum {
    MAX_CLIENTS = 32,
    MAX_REQUEST_BYTES = 8192,
    SWEEP_MS = 1000,
    ACCEPT_PAUSE_MS = 100,
};

struct client {
    int fd; /* -1 marks a free place */
    uint64_t deadline_ns;
    struct buffer request;
    struct buffer reply;
    size_t sent;
};

struct metrics_server {
    int listen_fd;
    int stop_fd;
    char *url;
    metrics_renderer *render;
    void *context;
    pthread_t thread;
    struct client clients[MAX_CLIENTS];
};

static void client_close(struct client *client)
{
    file_close(&client->fd);
    buffer_deinit(&client->request);
    buffer_deinit(&client->reply);
    *client = (struct client){.fd = -1};
}

static void answer(const struct metrics_server *server, struct client *client)
{
    char *rest = buffer_string(&client->request);
    const char *method = strsep(&rest, " ");
    const char *path = rest ? strsep(&rest, " ?\r\n") : "";
    bool is_head = !strcmp(method, "HEAD");

    const char *status = "200 OK";
    AUTO_BUFFER struct buffer body = {0};
    if (!is_head && strcmp(method, "GET") != 0) {
        status = "405 Method Not Allowed";
    } else if (strcmp(path, "/metrics") != 0) {
        status = "404 Not Found";
        buffer_text(&body, "The counters are at /metrics.\n");
    } else {
        server->render(server->context, &body);
    }
    buffer_format(&client->reply,
                  "HTTP/1.1 %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
                  "Content-Length: %zu\r\nAllow: GET, HEAD\r\nConnection: close\r\n\r\n%s",
                  status, body.size, is_head ? "" : buffer_string(&body));
}

/* Returns whether the client is to stay. */
static bool serve(const struct metrics_server *server, struct client *client)
{
    if (!client->reply.size) {
        size_t room = MAX_REQUEST_BYTES - client->request.size;
        ssize_t got = recv(client->fd, buffer_reserve(&client->request, room), room, 0);
        if (got <= 0)
            return got < 0 && errno == EAGAIN;
        client->request.size += got;

        const char *text = buffer_string(&client->request);
        if (!strstr(text, "\n\r\n") && !strstr(text, "\n\n"))
            return client->request.size < MAX_REQUEST_BYTES;
        answer(server, client);
    }

    ssize_t sent = send(client->fd, client->reply.data + client->sent,
                        client->reply.size - client->sent, MSG_NOSIGNAL);
    if (sent < 0)
        return errno == EAGAIN;
    client->sent += sent;
    return client->sent < client->reply.size;
}

/* The oldest client gives way, so that idle connections cannot lock a scraper out. */
static void admit(struct metrics_server *server)
{
    int fd = accept4(server->listen_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0) {
        /* Without a free descriptor the socket stays readable. */
        if (errno != EAGAIN && errno != ECONNABORTED)
            poll(NULL, 0, ACCEPT_PAUSE_MS);
        return;
    }

    struct client *oldest = server->clients;
    for (size_t i = 1; i < MAX_CLIENTS; i++) {
        if (server->clients[i].deadline_ns < oldest->deadline_ns)
            oldest = &server->clients[i];
    }
    client_close(oldest);
    *oldest = (struct client){.fd = fd, .deadline_ns = clock_now_ns() + CLIENT_PATIENCE_NS};
}

static void *work(void *context)
{
    struct metrics_server *server = context;
    for (;;) {
        struct pollfd fds[MAX_CLIENTS + 2];
        struct pollfd *listener = &fds[MAX_CLIENTS];
        struct pollfd *stop = listener + 1;
        *listener = (struct pollfd){server->listen_fd, POLLIN, 0};
        *stop = (struct pollfd){server->stop_fd, POLLIN, 0};
        int timeout_ms = -1;
        for (size_t i = 0; i < MAX_CLIENTS; i++) {
            const struct client *client = &server->clients[i];
            fds[i] = (struct pollfd){client->fd, client->reply.size ? POLLOUT : POLLIN, 0};
            if (client->fd >= 0)
                timeout_ms = SWEEP_MS;
        }

        poll(fds, ARRAY_SIZE(fds), timeout_ms);
        if (stop->revents)
            return NULL;
        for (size_t i = 0; i < MAX_CLIENTS; i++) {
            struct client *client = &server->clients[i];
            if ((fds[i].revents && !serve(server, client)) || clock_now_ns() > client->deadline_ns)
                client_close(client);
        }
        if (listener->revents)
            admit(server);
    }
}

static struct error *listen_at(const struct addrinfo *info, int *result, uint16_t *port)
{
    int on = 1;
    struct sockaddr_in6 bound = {0};
    socklen_t size = sizeof(bound);
    AUTO_CLOSE int fd = socket(info->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
        bind(fd, info->ai_addr, info->ai_addrlen) || listen(fd, SOMAXCONN) ||
        getsockname(fd, (struct sockaddr *)&bound, &size))
        return error_errno(errno, "cannot listen");

    /* Both families keep the port in the same place. */
    *port = ntohs(bound.sin6_port);
    *result = file_take(&fd);
    return NULL;
}

static struct error *open_socket(const struct metrics_address *address, int *fd, uint16_t *port)
{
    AUTO_FREE char *service = xformat("%u", address->port);
    struct addrinfo *infos;
    int code =
        getaddrinfo(address->host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &infos);
    if (code)
        return error_new("%s", gai_strerror(code));

    struct error *error = NULL;
    for (const struct addrinfo *info = infos; info && *fd < 0; info = info->ai_next) {
        error_free(error);
        error = listen_at(info, fd, port);
        if (error && error->code == EADDRINUSE)
            break;
    }
    freeaddrinfo(infos);
    return error;
}

struct error *metrics_server_start(const struct metrics_address *address, metrics_renderer *render,
                                   void *context, struct metrics_server **result)
{
    AUTO_FREE char *host = xformat(strchr(address->host, ':') ? "[%s]" : "%s", address->host);
    AUTO_CLOSE int listen_fd = -1;
    uint16_t port = 0;
    TRY(error_wrap(open_socket(address, &listen_fd, &port), "--metrics %s:%u", host,
                   address->port));
    AUTO_CLOSE int stop_fd = eventfd(0, EFD_CLOEXEC);
    if (stop_fd < 0)
        return error_errno(errno, "cannot serve metrics");

    AUTO_FREE struct metrics_server *server = xmalloc(sizeof(*server));
    *server = (struct metrics_server){
        .listen_fd = listen_fd, .stop_fd = stop_fd, .render = render, .context = context};
    for (size_t i = 0; i < MAX_CLIENTS; i++)
        server->clients[i].fd = -1;
    int code = thread_start(&server->thread, work, server);
    if (code)
        return error_errno(code, "cannot start a thread to serve metrics");

    file_take(&listen_fd);
    file_take(&stop_fd);
    server->url = xformat("http://%s:%u/metrics", host, port);
    *result = TAKE(server);
    return NULL;
}

void metrics_server_free(struct metrics_server *server)
{
    if (!server)
        return;
    eventfd_write(server->stop_fd, 1);
    pthread_join(server->thread, NULL);

    for (size_t i = 0; i < MAX_CLIENTS; i++)
        client_close(&server->clients[i]);
    file_close(&server->listen_fd);
    file_close(&server->stop_fd);
    free(server->url);
    free(server);
}

const char *metrics_server_url(const struct metrics_server *server)
{
    return server->url;
}
