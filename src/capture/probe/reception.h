/*
 * hotwick's end of preload/board.h. A thread that asks keeps its CPU until it hears that it may
 * sleep. So a thread of the highest priority tells it that, and takes no lock on the way: a
 * real-time asker may be what keeps the lock's holder from running.
 */
#pragma once

#include "capture/probe/probing.h"
#include "preload/abi.h"

struct question {
    struct bpf_request request;
    /* The request's slot, if the thread still waits in the kernel: a filter may forbid it to sleep.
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
/* One thread calls it. */
bool reception_take(struct reception *reception, struct question *question);

/* Lets the thread go on. Returns whether it has waited for this. */
bool question_reply(const struct probing *probing, const struct question *question, uint32_t bits,
                    pid_t keeper);
