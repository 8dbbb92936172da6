/*
 * Serves the requests that BPF programs post while they hold a thread (bpf/probe/post.h). Nothing
 * here allocates, so a forked child may use it.
 */
#pragma once

#include <stdatomic.h>

#include "capture/kernel/bpf_program.h"

/* A BPF ring buffer that only announces new requests. All zeros is empty. */
struct doorbell {
    uint64_t *consumer;
    const uint64_t *producer;
};

MUST_USE struct error *doorbell_init(struct doorbell *doorbell,
                                     const struct bpf_programs *programs);
void doorbell_deinit(struct doorbell *doorbell);
/* Makes each announcement wake `epoll_fd`. Any number of threads and processes may listen. */
bool doorbell_listen(const struct bpf_programs *programs, int epoll_fd);
/* Call it before looking at the requests. */
void doorbell_clear(const struct doorbell *doorbell);

/* Copies the request, if one waits in the slot. */
bool request_read(const struct bpf_request *slot, struct bpf_request *request);
/* Whether its thread has stopped waiting. */
bool request_is_orphaned(const struct bpf_request *slot, const struct bpf_request *request);
/* Lets the thread go on, unless someone else has served that request already. */
void request_finish(struct bpf_request *slot, const struct bpf_request *request);

/* Counts the servers at work on the request in one slot, in memory that they share. Starts as 0. */
struct request_servers {
    _Atomic uint64_t word;
};

/* False if the request needs no more servers. After true, call request_leave(). */
bool request_join(struct request_servers *servers, const struct bpf_request *slot,
                  const struct bpf_request *request);
/* Says that the work is done. The last server to leave lets the thread go on. */
void request_leave(struct request_servers *servers, struct bpf_request *slot,
                   const struct bpf_request *request);
