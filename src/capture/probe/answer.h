/* hotwick's end of preload/board.h. What a process has written on the board is untrusted. */
#pragma once

#include "capture/probe/member.h"

struct question {
    struct bpf_request request;
    struct bpf_request *held; /* the request's slot, if the thread still waits in the kernel */
    uint64_t time_ns;
    struct task_status status;
    struct preload_slot asked; /* a copy */
};

/*
 * Sends the thread to sleep, unless a seccomp filter may forbid that. Returns false if the question
 * needs no more work. This is quick, since the thread keeps its CPU until then.
 */
bool question_receive(struct question *question, struct probing *probing, struct bpf_request *slot);
/* Does what the question asks for, and lets the thread go on. */
void question_answer(const struct question *question, struct member *member);
