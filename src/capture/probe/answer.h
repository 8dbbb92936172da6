/* What each question of the preloaded library leads to. Its contents are untrusted. */
#pragma once

#include "capture/probe/member.h"
#include "capture/probe/reception.h"

/* Does what the question asks for, and lets the thread go on. */
void question_answer(const struct question *question, struct member *member);
