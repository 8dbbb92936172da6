/*
 * Answers the preloaded library, which asks at start-up, fork, dlopen and exec and waits for the
 * reply. A question's contents are untrusted.
 */
#pragma once

#include "capture/probe/member.h"
#include "capture/probe/reception.h"

/* Attaches or detaches the process's probes as the question needs, and lets the thread go on. */
void question_answer(const struct question *question, struct member *member);
