/* Serves GET /metrics from a thread of its own. No client can hold up another for long. */
#pragma once

#include "base/buffer.h"
#include "cli/options.h"

struct metrics_address {
    char *host;    /* the owner frees it */
    uint16_t port; /* 0 takes any free one */
};

/* Reads HOST:PORT, [IPv6]:PORT, :PORT or PORT into a struct metrics_address. */
option_parser metrics_address_parse;

/* Appends Prometheus's text format. It is called on the server's thread. */
typedef void metrics_renderer(void *context, struct buffer *out);

struct metrics_server;

MUST_USE struct error *metrics_server_start(const struct metrics_address *address,
                                            metrics_renderer *render, void *context,
                                            struct metrics_server **server);
void metrics_server_free(struct metrics_server *server);
const char *metrics_server_url(const struct metrics_server *server);
