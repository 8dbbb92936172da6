/*
 * Receives the preloaded library's questions (preload/board.h). An asking thread spins until it is
 * told that it may sleep, so a thread of the highest real-time priority tells it that. This thread
 * takes no lock, since a real-time asker may be what keeps the lock's holder from running.
 */
#pragma once

#include "capture/probe/probing.h"
#include "preload/abi.h"

struct question {
    struct bpf_request request;
    /*
     * The request's slot if the thread still waits in the kernel, because a seccomp filter may
     * forbid it to sleep; else NULL.
     */
    struct bpf_request *held;
    uint64_t time_ns;
    struct preload_slot asked; /* a copy */
};

struct reception;

/* `wake_fd`, an eventfd, is written to when there are questions to take. */
MUST_USE struct error *reception_start(struct probing *probing, int wake_fd,
                                       struct reception **reception);
/* Questions can still be taken afterwards. Both take NULL. */
void reception_stop(struct reception *reception);
void reception_free(struct reception *reception);
/* Takes the oldest question; false if there is none. Only one thread may call it. */
bool reception_take(struct reception *reception, struct question *question);

/* Sends the answer and lets the thread go on. Returns whether the thread was still waiting. */
bool question_reply(const struct probing *probing, const struct question *question, uint32_t bits,
                    pid_t keeper);
