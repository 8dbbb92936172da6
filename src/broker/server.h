/* The broker: admits clients, and gives each a worker process of its own. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

typedef VECTOR(id_t) id_vector;

struct broker_options {
    int listen_fd;
    int stop_fd; /* the broker ends when this is readable */
    id_vector users;
    id_vector groups;

    /* These are called in the workers too, each of which has its own copy of `context`. */
    void (*log)(const char *line);
    bool (*name_kernel_address)(void *context, uint64_t address, struct bytes *name);
    void *context;
};

/* Makes a socket that everybody may connect to, in place of one that nobody listens on. */
MUST_USE struct error *broker_listen(const char *path, int *fd);
/* The socket that systemd has passed, or -1. */
MUST_USE struct error *broker_inherit_socket(int *fd);

/* Call privileges_limit_listener() first. Workers end when this returns, or its process ends. */
MUST_USE struct error *broker_serve(const struct broker_options *options);
