/*
 * Events and probes that run BPF programs stay in the broker, where a client can neither change
 * nor keep them. The client gets a socket for each lease: see enum lease_command.
 */
#pragma once

#include "base/table.h"
#include "capture/kernel/uprobe_closer.h"

struct leases {
    int epoll_fd; /* readable when leases_serve() has work */
    struct table by_socket;
    struct uprobe_closer *closer;
    size_t descriptors;
    size_t uprobes;
    size_t kernel_probes;
};

struct lease {
    int_vector fds;
    pid_t sampled_tid; /* or 0 */
    pid_t probed_pid;  /* or 0 */
    size_t uprobes;
    size_t kernel_probes;
};

MUST_USE struct error *leases_init(struct leases *leases);
/* Returns when all is closed. */
void leases_deinit(struct leases *leases);

/* Returns when the process has no uprobes, not even of ended leases. Works after deinit too. */
void leases_end_uprobes(struct leases *leases, pid_t pid);

/* Takes the lease's descriptors if it succeeds, and gives the client's end of its socket. */
MUST_USE struct error *leases_add(struct leases *leases, struct lease *lease, int *client_fd);
/* Carries out the clients' lease commands, and ends the leases whose sockets were closed. */
void leases_serve(struct leases *leases);

/* Adds the tid of each sampled thread to `tids` as a key. */
void leases_sampled_threads(const struct leases *leases, struct table *tids);
