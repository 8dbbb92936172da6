/* Serves GET /metrics from a thread of its own. No client can hold up another for long. */
#pragma once

#include "base/buffer.h"
#include "cli/agent/metrics_address.h"

/* Appends Prometheus's text format. It is called on the server's thread. */
typedef void metrics_renderer(void *context, struct buffer *out);

struct metrics_server;

MUST_USE struct error *metrics_server_start(const struct metrics_address *address,
                                            metrics_renderer *render, void *context,
                                            struct metrics_server **server);
void metrics_server_free(struct metrics_server *server);
const char *metrics_server_url(const struct metrics_server *server);
