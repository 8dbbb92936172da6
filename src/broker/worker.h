/* The process that serves one client. */
#pragma once

#include "base/intern.h"
#include "broker/exec_guard.h"
#include "broker/leases.h"
#include "broker/peer.h"
#include "broker/tokens.h"
#include "broker/wire.h"
#include "capture/kernel/bpf_program.h"

struct worker {
    const struct peer *peer;
    struct leases leases;
    size_t max_descriptors;
    struct bpf_programs programs;  /* loaded once, and not mapped */
    struct exec_guard *exec_guard; /* with the programs for uprobes */
    int_vector lent_map_ids;
    struct intern tracepoints;
    struct tokens tokens;
};

/* One request and its answer. */
struct exchange {
    struct broker_request request;
    struct wire_fds received;
    struct broker_reply reply;
    struct wire_fds granted; /* closed once they are sent */
    struct buffer subject;   /* for the log */
};

/* Returns when the client or the listener has gone, and all is released. */
void worker_run(const struct peer *peer, int process_fd, int lifeline_fd);
/* Reads and answers one request. False if the client has gone, or reads no replies. */
bool worker_serve_request(struct worker *worker);
