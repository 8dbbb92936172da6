/* How each JIT runtime is made to name its code. Both the recorder and the reports say it. */
#pragma once

/* For a runtime that is not known. */
#define JIT_ADVICE_GENERAL "have the runtime write a perf map or a jitdump"

/* A clause for the runtime that this program or library is; NULL if it is none. */
const char *jit_advice_for_file(const char *path);
